// The declarations of a WGSL file: as much of it as reflection needs. The device checks the rest when it loads a
// kernel.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringRef.h>

#include <map>
#include <vector>

#include "compiler/compiler.hpp"

namespace treadle::compiler::wgsl {

/// Names, numbers and single marks, each a part of the source.
using Tokens = llvm::ArrayRef<llvm::StringRef>;

/// Something declared at file scope, or a struct's member.
struct Declaration {
  /// The arguments of each attribute.
  std::map<llvm::StringRef, Tokens> attributes;
  /// Empty for a member.
  llvm::StringRef keyword, name;
  /// A variable's address space and access mode.
  std::vector<Tokens> space;
  Tokens type;
  /// What follows the `=`, a struct's members, or all of a function after its name.
  Tokens value;
};

/// A file, taken apart. Every method throws `CompileError` at the line of what it cannot read.
class File {
 public:
  explicit File(const Source& source);

  const llvm::MapVector<llvm::StringRef, Declaration>& declarations() const { return declarations_; }
  /// The tokens of its `enable` directives.
  Tokens enabled() const { return enabled_; }
  /// The declaration of `name`, or null.
  const Declaration* find(llvm::StringRef name) const;
  std::vector<Declaration> members(const Declaration& record) const;
  /// Splits at the commas that are in no brackets.
  static std::vector<Tokens> split(Tokens list);
  /// The value of an expression of whole numbers and constants, which must fit 31 bits.
  uint32_t evaluate(Tokens expression, llvm::StringRef near) const;

  /// Counts a step in working out a type or a constant. Each level of definitions can double their number.
  void spend(llvm::StringRef near) const;
  SourceLine line_of(llvm::StringRef token) const;
  [[noreturn]] void fail(llvm::StringRef token, const std::string& problem) const;

 private:
  Declaration read_declaration(Tokens& rest, bool is_member) const;
  Tokens take_brackets(Tokens& rest) const;
  int64_t take_expression(Tokens& rest, llvm::StringRef near, size_t level, unsigned depth) const;

  const Source& source_;
  mutable size_t steps_ = 0;
  std::vector<llvm::StringRef> tokens_, enabled_;
  llvm::MapVector<llvm::StringRef, Declaration> declarations_;
};

/// A type as WGSL lays it out in a buffer.
struct Layout {
  TypeInfo type;
  /// WGSL's, which is stricter for vectors than that of `type`.
  uint32_t alignment;
  /// Whether it is, or ends in, an array with no set length. That counts as one element.
  bool open = false;
};

/// Lays out a type.
Layout layout_of(const File& file, Tokens type, llvm::StringRef near, unsigned depth = 0);

/// More than WGSL promises for the nesting of types, and enough to stop at a definition that uses itself.
inline constexpr unsigned max_depth = 64;

}  // namespace treadle::compiler::wgsl
