#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/combine_words.hpp"
#include "compiler/targets/cuda/cuda.hpp"

namespace treadle::compiler::cuda {

using namespace llvm;
using builtin::Combine;

namespace {

// Emits instructions over the lanes of `mask`.
struct Warp {
  IRBuilder<>& builder;
  Value* mask;

  Value* shuffle(Intrinsic::ID kind, Value* word, Value* lane) const {
    // The last operand bounds the source lane: from below when shuffling up, and otherwise from above.
    return builder.CreateIntrinsic(
        kind, {mask, word, lane, builder.getInt32(kind == Intrinsic::nvvm_shfl_sync_up_i32 ? 0 : warp_size - 1)});
  }
  Value* from(Value* word, Value* lane) const { return shuffle(Intrinsic::nvvm_shfl_sync_idx_i32, word, lane); }

  // -1 if there is none.
  Value* highest_lane(Value* lanes) const {
    return builder.CreateSub(builder.getInt32(warp_size - 1),
                             builder.CreateBinaryIntrinsic(Intrinsic::ctlz, lanes, builder.getFalse()));
  }

  Value* of_all_lanes(Combine how, Value* word, bool scan) const {
    for (uint32_t step = 1; step < warp_size; step *= 2) {
      Value* other = shuffle(scan ? Intrinsic::nvvm_shfl_sync_up_i32 : Intrinsic::nvvm_shfl_sync_bfly_i32, word,
                             builder.getInt32(step));
      Value* both = combine_words(builder, how, other, word);
      word = scan ? builder.CreateSelect(
                        builder.CreateICmpUGE(builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {}),
                                              builder.getInt32(step)),
                        both, word)
                  : both;
    }
    return word;
  }

  // Each lane links to the active one before it, and each step doubles how far the links reach.
  Value* of_some_lanes(Combine how, Value* word, bool scan) const {
    Value* link =
        highest_lane(builder.CreateAnd(mask, builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_lanemask_lt, {})));
    for (uint32_t step = 1; step < warp_size; step *= 2) {
      Value* linked = builder.CreateIsNotNeg(link);
      word = builder.CreateSelect(linked, combine_words(builder, how, from(word, link), word), word);
      link = builder.CreateSelect(linked, from(link, link), link);
    }
    return scan ? word : from(word, highest_lane(mask));
  }
};

Value* lower_combination(CallInst& call, const Warp& warp, bool scan, bool has_redux) {
  auto how = static_cast<Combine>(constant_argument(call, 0));
  Value* word = call.getArgOperand(1);
  IRBuilder<>& builder = warp.builder;
  constexpr Intrinsic::ID reductions[] = {Intrinsic::nvvm_redux_sync_add, Intrinsic::nvvm_redux_sync_min,
                                          Intrinsic::nvvm_redux_sync_max, Intrinsic::nvvm_redux_sync_umin,
                                          Intrinsic::nvvm_redux_sync_umax};
  if (has_redux && !scan && how < Combine::add_f32)
    return builder.CreateIntrinsic(reductions[static_cast<size_t>(how)], {word, warp.mask});
  if (isa<Constant>(warp.mask)) return warp.of_all_lanes(how, word, scan);

  Value* everyone = builder.getInt32(~0U);
  Instruction *all = nullptr, *some = nullptr;
  SplitBlockAndInsertIfThenElse(builder.CreateICmpEQ(warp.mask, everyone), &call, &all, &some);
  PHINode* result = PHINode::Create(word->getType(), 2, "", call.getIterator());
  builder.SetInsertPoint(all);
  result->addIncoming(Warp{builder, everyone}.of_all_lanes(how, word, scan), all->getParent());
  builder.SetInsertPoint(some);
  result->addIncoming(warp.of_some_lanes(how, word, scan), some->getParent());
  return result;
}

}  // namespace

void lower_subgroup_operations(Function& entry, const Convergence& convergence, const KernelInfo& info, bool sm_80) {
  std::vector<CallInst*> calls;
  std::vector<Builtin> builtins;
  for (Instruction& instruction : instructions(entry))
    if (std::optional<Builtin> builtin = builtin_of(instruction); builtin && is_subgroup_operation(*builtin))
      calls.push_back(cast<CallInst>(&instruction)), builtins.push_back(*builtin);
  bool lanes_missing =
      convergence.lanes_leave || info.group_size[0] * info.group_size[1] * info.group_size[2] % warp_size;

  for (auto [call, builtin, mask] : zip(calls, builtins, name_lanes(entry, convergence, calls))) {
    IRBuilder<> builder(call);
    Warp warp{builder, mask};
    auto ballot = [&](Value* condition) {
      return builder.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {warp.mask, condition});
    };
    if (builtin == Builtin::subgroup_barrier) {
      builder.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {warp.mask});
    } else if (builtin == Builtin::shuffle) {
      call->replaceAllUsesWith(warp.from(call->getArgOperand(0), call->getArgOperand(1)));
    } else if (builtin == Builtin::ballot) {
      call->replaceAllUsesWith(builder.CreateZExt(ballot(call->getArgOperand(0)), builder.getInt64Ty()));
    } else {
      // A mask may name lanes that have left, but their values must not be combined.
      if (lanes_missing) warp.mask = ballot(builder.getTrue());
      call->replaceAllUsesWith(lower_combination(*call, warp, builtin == Builtin::scan, sm_80));
    }
    call->eraseFromParent();
  }
}

}  // namespace treadle::compiler::cuda
