// A thread's place in its group.
#pragma once

#include <llvm/IR/ConstantRange.h>

#include "compiler/hub.hpp"

namespace treadle::compiler {

/// Tells LLVM that `position`, which is an i32, is less than `size`.
inline llvm::CallInst* known_below(llvm::CallInst* position, uint32_t size) {
  position->addRangeRetAttr(llvm::ConstantRange(llvm::APInt(32, 0), llvm::APInt(32, size)));
  return position;
}

/// Asks for the thread's position along `axis` of its group.
inline llvm::CallInst* call_local_id(llvm::IRBuilderBase& builder, uint32_t axis) {
  return call_builtin(builder, Builtin::local_id, builder.getInt32Ty(), builder.getInt32(axis));
}

/// The thread's number in its group, x fastest, which is the order in which threads fill subgroups. `position` gives
/// its place along each axis that has several threads.
inline llvm::Value* thread_number(llvm::IRBuilderBase& builder, const std::array<uint32_t, 3>& group_size,
                                  llvm::function_ref<llvm::Value*(uint32_t axis)> position) {
  llvm::Value* number = builder.getInt32(0);
  for (const uint32_t axis : {2, 1, 0}) {
    if (group_size[axis] == 1) continue;
    llvm::Value* along = position(axis);
    number = builder.CreateNUWAdd(builder.CreateNUWMul(number, builder.getInt32(group_size[axis])), along);
  }
  return number;
}

}  // namespace treadle::compiler
