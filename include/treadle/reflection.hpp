// What a compiled kernel says about itself.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace treadle {

/// The type of a number.
enum class DType : uint8_t { boolean, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64 };

/// A line of source.
struct SourceLine {
  std::string file;
  uint32_t line = 0;
  friend bool operator==(const SourceLine&, const SourceLine&) = default;
};

/// The layout of a parameter, of a buffer's element, or of a part of either.
struct TypeInfo {
  enum class Kind : uint8_t {
    scalar,  ///< a `dtype`; an enum is its underlying type
    array,   ///< `count` of `members[0]`
    record,  ///< `members`, each at its `offset`
    span,    ///< a buffer of `members[0]`; `count` is its fixed extent, or 0 when any will do
    mdspan,  ///< a span, then `count` extents and `count` strides of 64 bits; the element is `members[0]`
  };
  Kind kind = Kind::scalar;
  DType dtype = DType::u8;
  /// The parameter's or member's name; empty for an element.
  std::string name;
  /// The type as its source spells it. The element of a buffer that the kernel may not write starts with "const ".
  std::string spelling;
  /// In bytes, from the start of the enclosing record, or of the argument block for a parameter.
  uint32_t offset = 0;
  uint32_t size = 0, alignment = 1, count = 0;
  std::vector<TypeInfo> members;
  /// Whether the source gives the size alone, as PTX does: any value of that size will do, and for a span any buffer.
  bool untyped = false;
  friend bool operator==(const TypeInfo&, const TypeInfo&) = default;
};

/// Whether `type` is a span or an mdspan, or has one in it.
inline bool holds_spans(const TypeInfo& type) {
  bool holds = type.kind == TypeInfo::Kind::span || type.kind == TypeInfo::Kind::mdspan;
  for (const TypeInfo& member : type.members) holds = holds || holds_spans(member);
  return holds;
}

/// One span among a kernel's arguments.
struct BufferInfo {
  /// As the kernel would write it: `a`, `params.rows`, `inputs[2]`.
  std::string name;
  /// Where its address and count lie in the argument block.
  uint32_t offset = 0;
  uint32_t element_size = 1, element_alignment = 1;
  /// The span's fixed extent, or 0.
  uint32_t fixed_count = 0;
  /// What the kernel's code may do to it, on any device.
  bool reads = false, writes = false;
  friend bool operator==(const BufferInfo&, const BufferInfo&) = default;
};

/// Where a shader expects one of its parameters.
struct Slot {
  enum class Kind : uint8_t {
    storage,        ///< a structured, byte-address or storage buffer
    uniform,        ///< a constant buffer: a span of one element
    push_constant,  ///< a value; it has no set or binding
  };
  /// An index into `KernelInfo::parameters`.
  uint32_t parameter = 0;
  Kind kind = Kind::storage;
  uint32_t set = 0, binding = 0;
  friend bool operator==(const Slot&, const Slot&) = default;
};

/// A specialisation constant, which is fixed when the kernel is compiled.
struct ConstantInfo {
  std::string name;
  uint32_t id = 0;
  DType dtype = DType::u32;
  /// The value that the kernel was compiled with, as text.
  std::string value;
  friend bool operator==(const ConstantInfo&, const ConstantInfo&) = default;
};

/// A kernel's interface.
struct KernelInfo {
  /// With its namespaces, and `[i]` after a member of an array of kernels.
  std::string name;
  SourceLine where;
  std::vector<TypeInfo> parameters;
  /// In order of offset.
  std::vector<BufferInfo> buffers;
  uint32_t block_bytes = 0;
  std::array<uint32_t, 3> group_size{1, 1, 1};
  /// Whether a launch runs whole groups, as after `TREADLE_GROUP`, and not the exact number of threads.
  bool whole_groups = false;
  /// Whether the code depends on a group size that nobody gave, so that a launch must confirm it by `Grid::with_group`.
  bool group_guessed = false;
  /// Whether the result may depend on the order of atomics: there are some on floats, exchanges, stores of a variable,
  /// or some whose value is used.
  bool order_dependent = false;
  /// Whether the result may depend on the subgroup's width: it uses `subgroup::` other than through `group::`.
  bool width_dependent = false;
  /// Where the argument block holds the `uint32_t` size in bytes of each pointer to workgroup memory that is a
  /// parameter. Each, rounded up to 128, adds to the dynamic workgroup memory.
  std::vector<uint32_t> shared_sizes;
  /// One for each parameter of a shader; empty where the language has no bindings.
  std::vector<Slot> slots;
  std::vector<ConstantInfo> constants;
  friend bool operator==(const KernelInfo&, const KernelInfo&) = default;
};

}  // namespace treadle
