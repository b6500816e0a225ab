#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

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

// A thread's place in its group, x fastest, which is the order in which threads fill warps.
Value* linear_id(IRBuilder<>& builder, const KernelInfo& info) {
  Value* id = builder.getInt32(0);
  for (int axis = 2; axis >= 0; --axis)
    if (info.group_size[axis] > 1)
      id = builder.CreateNUWAdd(builder.CreateNUWMul(id, builder.getInt32(info.group_size[axis])),
                                builder.CreateIntrinsic(thread_registers[axis], {}));
  return id;
}

Value* dot4(IRBuilder<>& builder, CallInst& call, bool has_dp4a) {
  Value *a = call.getArgOperand(0), *b = call.getArgOperand(1), *sum = call.getArgOperand(2);
  bool a_signed = constant_argument(call, 3), b_signed = constant_argument(call, 4);
  if (has_dp4a)
    return pure_instruction(
        builder, std::string("dp4a") + (a_signed ? ".s32" : ".u32") + (b_signed ? ".s32" : ".u32") + " $0, $1, $2, $3;",
        "=r,r,r,r", call.getType(), {a, b, sum});
  for (unsigned shift = 0; shift < 32; shift += 8) {
    auto byte = [&](Value* word, bool is_signed) {
      return builder.CreateIntCast(builder.CreateTrunc(builder.CreateLShr(word, shift), builder.getInt8Ty()),
                                   word->getType(), is_signed);
    };
    sum = builder.CreateAdd(sum, builder.CreateMul(byte(a, a_signed), byte(b, b_signed)));
  }
  return sum;
}

// Null for a builtin that another pass lowers.
Value* lower(CallInst& call, Builtin builtin, const KernelInfo& info, bool sm_80) {
  IRBuilder<> builder(&call);
  Value* first = call.arg_empty() ? nullptr : call.getArgOperand(0);
  switch (builtin) {
    case Builtin::local_id: {
      CallInst* id = builder.CreateIntrinsic(thread_registers[constant_argument(call, 0)], {});
      id->addRangeRetAttr(ConstantRange(APInt(32, 0), APInt(32, info.group_size[constant_argument(call, 0)])));
      return id;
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
    case Builtin::dot4: return dot4(builder, call, sm_80);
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
