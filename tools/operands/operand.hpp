// One NAME=VALUES of `treadle run`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <treadle/reflection.hpp>

#include "operands/npy.hpp"

namespace treadle::tools {

/// A parameter, or a member of one that holds spans, and its value.
struct Operand {
  /// As the kernel would write it: `a`, `params.rows`, `inputs[2]`.
  std::string name;
  TypeInfo type;
  /// In the argument block.
  size_t offset = 0;
  /// The value, or a buffer's elements, in the kernel's layout.
  std::string bytes;
  /// A buffer's extents: as many as an mdspan has, or any number for a span.
  std::vector<size_t> shape;

  bool is_buffer() const { return type.kind == TypeInfo::Kind::span || type.kind == TypeInfo::Kind::mdspan; }
  /// The type of which `bytes` holds some number.
  const TypeInfo& element() const { return is_buffer() ? type.members[0] : type; }

  /// Sets the value from `1,2,3`, `zeros:N` or `@FILE.npy`. N may be a shape such as `2x3`, and so may a prefix of a
  /// list: `2x3:1,2,3,4,5,6`. What is untyped starts with its type, as in `f32:1,2,3`, and with `number:` before that
  /// if it could be a buffer and is not. Throws `Error`.
  void parse(std::string_view text);
  /// The numbers, with spaces between.
  std::string text() const;
  /// The numbers as an array; a struct's lie along one more axis, or make a record if their types differ.
  Array array() const;
};

/// The operands of a kernel, with no values yet.
std::vector<Operand> operands_of(const KernelInfo& kernel);

}  // namespace treadle::tools
