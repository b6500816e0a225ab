// 32-bit indices from 64-bit offsets.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Function.h>

namespace treadle::compiler::shader {

/// Recomputes offsets into arrays in 32 bits, which hold any index of an array that is not a buffer. Division by the
/// element's size moves into the terms of a sum, where it mostly cancels, and drivers can see the constant term.
class Indices {
 public:
  explicit Indices(llvm::Function& function) : function_(function) {}

  /// The low 32 bits of `value >> shift`, available wherever `value` is.
  llvm::Value* shifted(llvm::Value* value, unsigned shift);

 private:
  llvm::Value* compute(llvm::Value* value, unsigned shift);

  llvm::Function& function_;
  llvm::DenseMap<std::pair<llvm::Value*, unsigned>, llvm::Value*> known_;
};

}  // namespace treadle::compiler::shader
