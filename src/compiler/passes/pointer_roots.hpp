// Which roots each pointer of a flattened kernel may lead to.
#pragma once

#include <llvm/ADT/SmallBitVector.h>

#include "compiler/hub.hpp"

namespace treadle::compiler {

/// Numbers the roots from 1; tag 0 is the null pointer.
class PointerRoots {
 public:
  explicit PointerRoots(llvm::Function& function);

  /// The root that has `tag`.
  llvm::Value* root(unsigned tag) const { return roots_[tag]; }
  /// The tag of a root.
  unsigned tag(const llvm::Value* root) const { return tags_.lookup(root); }
  /// A bit for each tag that `pointer` may have. One made from an integer, or loaded, may be null or lead to any root
  /// whose address was turned into an integer or stored.
  llvm::SmallBitVector tags_of(const llvm::Value* pointer) const;
  /// The constant globals whose initial values hold pointers.
  const std::vector<llvm::GlobalVariable*>& tables() const { return tables_; }

 private:
  bool propagate(llvm::Instruction& instruction);
  void escape_parts(const llvm::Constant& constant);

  std::vector<llvm::Value*> roots_{nullptr};
  llvm::DenseMap<const llvm::Value*, unsigned> tags_;
  llvm::DenseMap<const llvm::Value*, llvm::SmallBitVector> sets_;
  llvm::SmallBitVector escaped_;
  std::vector<llvm::GlobalVariable*> tables_;
};

}  // namespace treadle::compiler
