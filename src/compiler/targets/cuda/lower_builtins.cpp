#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/passes/spell_dot4.hpp"
#include "compiler/passes/thread_number.hpp"
#include "compiler/targets/cuda/cuda.hpp"

namespace treadle::compiler::cuda {

using namespace llvm;

namespace {

constexpr Intrinsic::ID thread_registers[] = {Intrinsic::nvvm_read_ptx_sreg_tid_x, Intrinsic::nvvm_read_ptx_sreg_tid_y,
                                              Intrinsic::nvvm_read_ptx_sreg_tid_z};
constexpr Intrinsic::ID group_registers[] = {Intrinsic::nvvm_read_ptx_sreg_ctaid_x,
                                             Intrinsic::nvvm_read_ptx_sreg_ctaid_y,
                                             Intrinsic::nvvm_read_ptx_sreg_ctaid_z};

// In the order of `builtin::Approximation`.
constexpr const char* approximations[] = {"ex2", "lg2", "sin", "cos", "rsqrt", "rcp", "sqrt"};

Value* linear_id(IRBuilder<>& builder, const KernelInfo& info) {
  return thread_number(builder, info.group_size,
                       [&](uint32_t axis) { return builder.CreateIntrinsic(thread_registers[axis], {}); });
}

Value* dp4a(IRBuilder<>& builder, CallInst& call) {
  const auto type = [&](unsigned side) { return constant_argument(call, 3 + side) != 0 ? ".s32" : ".u32"; };
  return pure_instruction(builder, std::string("dp4a") + type(0) + type(1) + " $0, $1, $2, $3;", "=r,r,r,r",
                          call.getType(), {call.getArgOperand(0), call.getArgOperand(1), call.getArgOperand(2)});
}

// Null for a builtin that another pass lowers.
Value* lower(CallInst& call, Builtin builtin, const KernelInfo& info, bool sm_80) {
  IRBuilder<> builder(&call);
  Value* first = call.arg_empty() ? nullptr : call.getArgOperand(0);
  switch (builtin) {
    case Builtin::local_id: {
      const uint32_t axis = constant_argument(call, 0);
      return known_below(builder.CreateIntrinsic(thread_registers[axis], {}), info.group_size[axis]);
    }
    case Builtin::hardware_group_id: return builder.CreateIntrinsic(group_registers[constant_argument(call, 0)], {});
    case Builtin::subgroup_size: return builder.getInt32(warp_size);
    case Builtin::subgroup_lane: return builder.CreateURem(linear_id(builder, info), builder.getInt32(warp_size));
    case Builtin::subgroup_id: return builder.CreateUDiv(linear_id(builder, info), builder.getInt32(warp_size));
    case Builtin::barrier:
      return builder.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, {builder.getInt32(0)});
    case Builtin::group_fence:
      return builder.CreateFence(AtomicOrdering::SequentiallyConsistent,
                                 call.getContext().getOrInsertSyncScopeID("block"));
    case Builtin::f16_to_f32:
      return builder.CreateFPExt(builder.CreateBitCast(first, builder.getHalfTy()), builder.getFloatTy());
    case Builtin::f32_to_f16:
      // Seeing an `fptrunc`, LLVM would do the arithmetic before it in 16 bits, and fuse that with what follows.
      return pure_instruction(builder, "cvt.rn.f16.f32 $0, $1;", "=h,f", call.getType(), first);
    case Builtin::approximate:
      return pure_instruction(builder,
                              std::string(approximations[constant_argument(call, 0)]) + ".approx.ftz.f32 $0, $1;",
                              "=f,f", call.getType(), call.getArgOperand(1));
    case Builtin::dot4: return sm_80 ? dp4a(builder, call) : spell_dot4(builder, call);
    default: return nullptr;
  }
}

}  // namespace

Value* pure_instruction(IRBuilder<>& builder, const std::string& text, StringRef constraints, Type* result,
                        ArrayRef<Value*> operands) {
  SmallVector<Type*> types(operands.size(), operands[0]->getType());
  CallInst* call =
      builder.CreateCall(InlineAsm::get(FunctionType::get(result, types, false), text, constraints, false), operands);
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(Attribute::WillReturn);
  return call;
}

void lower_builtins(Function& entry, const KernelInfo& info, bool sm_80) {
  for (Instruction& instruction : make_early_inc_range(instructions(entry)))
    if (std::optional<Builtin> builtin = builtin_of(instruction))
      if (Value* replacement = lower(cast<CallInst>(instruction), *builtin, info, sm_80)) {
        if (!instruction.getType()->isVoidTy()) instruction.replaceAllUsesWith(replacement);
        instruction.eraseFromParent();
      }
}

}  // namespace treadle::compiler::cuda
