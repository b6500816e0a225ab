// Atomic sums that nothing reads during the launch, such as a histogram's bins or a total.
#pragma once

#include "compiler/targets/cpu/gang.hpp"

namespace treadle::compiler::cpu {

/// Where a kernel does nothing to a buffer but add to it, and the buffer turns out to be small, each call adds to a
/// copy of its own with no lock, and to the buffer once at its end.
class PrivateSums {
 public:
  /// Gives each such addition its second form. Runs after `place_memory`.
  PrivateSums(llvm::Function& function, const KernelInfo& info, Scratch& scratch);

  /// Adds the start and the end of the call to the widened `entry`.
  void finish(llvm::Function& entry) const;

 private:
  struct Sums {
    const BufferInfo* buffer;
    llvm::Type* type;
    /// In the working memory: the copy, and an i32 that counts its elements in use.
    uint64_t copy, used;
  };

  llvm::Value* elements_to_copy(llvm::IRBuilderBase& builder, const Sums& sums) const;

  const KernelInfo& info_;
  std::vector<Sums> sums_;
};

}  // namespace treadle::compiler::cpu
