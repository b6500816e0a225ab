// Each thread has a slot in workgroup memory. For a subgroup operation all threads post a word, pass a barrier, and
// read what they need of their warp's slots. Operations take turns at two sets of slots, so that one barrier will
// do.
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/passes/combine_words.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/thread_number.hpp"
#include "compiler/passes/warps/warps.hpp"

namespace treadle::compiler {

using namespace llvm;
using builtin::Combine;

GlobalVariable* warps::add_shared_words(Module& module, uint32_t count, const Twine& name) {
  auto* words = new GlobalVariable(module, ArrayType::get(Type::getInt32Ty(module.getContext()), count),
                                   /*isConstant=*/false, GlobalValue::ExternalLinkage, nullptr, name);
  words->setSection(shared_section);
  words->setAlignment(Align(4));
  return words;
}

AllocaInst* warps::add_variable(Function& function) {
  IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().begin());
  AllocaInst* variable = builder.CreateAlloca(builder.getInt32Ty());
  builder.CreateStore(builder.getInt32(0), variable);
  return variable;
}

namespace {

constexpr uint32_t usual_lanes = 32;

uint32_t lanes_of(const Function& function) {
  return function.getFnAttributeAsParsedInteger(warps::lanes_attribute, usual_lanes);
}

class Emulator {
 public:
  explicit Emulator(const Unit& unit)
      : function_(unit.function),
        sizes_(unit.info.group_size),
        threads_(sizes_[0] * sizes_[1] * sizes_[2]),
        lanes_(lanes_of(function_)),
        builder_(function_.getContext()) {}

  void answer_queries() {
    for (Builtin query : {Builtin::subgroup_size, Builtin::subgroup_lane, Builtin::subgroup_id})
      for (CallInst* call : calls_of(function_, query)) {
        builder_.SetInsertPoint(call);
        replace(*call, query == Builtin::subgroup_size   ? builder_.getInt32(lanes_)
                       : query == Builtin::subgroup_lane ? builder_.CreateAnd(rank(), lanes_ - 1)
                                                         : builder_.CreateLShr(rank(), Log2_32(lanes_)));
      }
  }

  void replace_operations() {
    for (auto [call, active] : warps::converge(function_)) {
      builder_.SetInsertPoint(call);
      if (builtin_of(*call) == Builtin::subgroup_barrier)
        call_builtin(builder_, Builtin::barrier, builder_.getVoidTy());
      else
        call->replaceAllUsesWith(operate(*call, active));
      call->eraseFromParent();
    }
    run_llvm(function_, "mem2reg,early-cse,instcombine<no-verify-fixpoint>,simplifycfg");
  }

 private:
  Value* rank() {
    return thread_number(builder_, sizes_,
                         [&](uint32_t axis) { return known_below(call_local_id(builder_, axis), sizes_[axis]); });
  }

  Value* load(Value* address) { return builder_.CreateLoad(builder_.getInt32Ty(), address); }
  Value* slot(Value* index) {
    return builder_.CreateGEP(builder_.getInt32Ty(), slots_, builder_.CreateOr(load(set_), index));
  }

  void post(Value* word) {
    // A power of two, so that the bounds checks can see that every slot is inside.
    auto set_size = static_cast<uint32_t>(PowerOf2Ceil(std::max(threads_, lanes_)));
    if (!slots_) {
      slots_ = warps::add_shared_words(*function_.getParent(), 2 * set_size, "warp_slots");
      set_ = warps::add_variable(function_);
    }
    builder_.CreateStore(builder_.CreateAnd(builder_.CreateNot(load(set_)), set_size), set_);
    builder_.CreateStore(word, slot(rank()));
    call_builtin(builder_, Builtin::barrier, builder_.getVoidTy());
  }

  // What a lane of this thread's warp posted, or `absent` if the group ends before that lane.
  Value* posted(Value* lane, Value* absent) {
    Value* index = builder_.CreateOr(builder_.CreateAnd(rank(), -lanes_), builder_.CreateAnd(lane, lanes_ - 1));
    Value* word = load(slot(index));
    if (threads_ % lanes_ == 0) return word;
    return builder_.CreateSelect(builder_.CreateICmpULT(index, builder_.getInt32(threads_)), word, absent);
  }

  Value* operate(CallInst& call, Value* active) {
    Builtin builtin = builtin_of(call).value_or(Builtin::shuffle);
    Value* zero = builder_.getInt32(0);
    Value* lane = builder_.CreateAnd(rank(), lanes_ - 1);
    if (builtin == Builtin::shuffle) {
      post(builder_.CreateSelect(active, call.getArgOperand(0), zero));
      return posted(builder_.CreateFreeze(call.getArgOperand(1)), zero);
    }
    if (builtin == Builtin::ballot) {
      Value* bit = builder_.CreateZExt(builder_.CreateLogicalAnd(active, call.getArgOperand(0)), zero->getType());
      Value* own =
          builder_.CreateShl(builder_.CreateZExt(bit, call.getType()), builder_.CreateZExt(lane, call.getType()));
      Value* mask = Constant::getNullValue(call.getType());
      for (uint32_t first = 0; first < lanes_; first += 32) {
        Value* word =
            fold(Combine::add, builder_.CreateTrunc(builder_.CreateLShr(own, first), zero->getType()), nullptr);
        mask = builder_.CreateOr(builder_.CreateShl(builder_.CreateZExt(word, call.getType()), first), mask);
      }
      return mask;
    }
    auto how = static_cast<Combine>(constant_argument(call, 0));
    return fold(how, builder_.CreateSelect(active, call.getArgOperand(1), builder_.getInt32(neutral_word(how))),
                builtin == Builtin::scan ? lane : nullptr);
  }

  // Combines the warp's words in order: all of them, or those up to the lane `last`.
  Value* fold(Combine how, Value* word, Value* last) {
    post(word);
    Value *nothing = builder_.getInt32(neutral_word(how)), *result = warps::add_variable(function_);
    builder_.CreateStore(nothing, result);
    Instruction* after = &*builder_.GetInsertPoint();
    auto [body, lane] = SplitBlockAndInsertSimpleForLoop(builder_.getInt32(lanes_), after->getIterator());
    builder_.SetInsertPoint(body);
    Value* next = posted(lane, nothing);
    if (last) next = builder_.CreateSelect(builder_.CreateICmpULE(lane, last), next, nothing);
    builder_.CreateStore(combine_words(builder_, how, load(result), next), result);
    builder_.SetInsertPoint(after);
    return load(result);
  }

  Function& function_;
  std::array<uint32_t, 3> sizes_;
  uint32_t threads_, lanes_;
  IRBuilder<> builder_;
  // `set_` holds the index of the first slot of the set in use.
  Value *slots_ = nullptr, *set_ = nullptr;
};

// Has devices whose subgroups are warps already run `original`. Their drivers drop the other branch.
void prefer_on_real_warps(Function& function, Function& original) {
  BasicBlock* emulated = split_entry(function);
  function.getEntryBlock().getTerminator()->eraseFromParent();
  IRBuilder<> builder(&function.getEntryBlock());
  BasicBlock* real = BasicBlock::Create(function.getContext(), "real_warps", &function);
  Value* width = call_builtin(builder, Builtin::subgroup_size, builder.getInt32Ty());
  builder.CreateCondBr(builder.CreateICmpEQ(width, builder.getInt32(lanes_of(function))), real, emulated);
  builder.SetInsertPoint(real);
  if (DISubprogram* kernel = function.getSubprogram())
    builder.SetCurrentDebugLocation(DILocation::get(function.getContext(), 0, 0, kernel));
  CallInst* call = builder.CreateCall(&original, to_vector_of<Value*>(make_pointer_range(function.args())));
  builder.CreateRetVoid();
  InlineFunctionInfo inlined;
  InlineFunction(*call, inlined, false, nullptr, false);
  original.eraseFromParent();
}

}  // namespace

void emulate_warps(const Unit& unit) {
  if (unit.image.backend == Feature::cuda && lanes_of(unit.function) == usual_lanes) return;
  Emulator emulator(unit);
  emulator.answer_queries();
  if (none_of(instructions(unit.function), [](Instruction& instruction) { return is_subgroup_operation(instruction); }))
    return;
  normalize(unit.function);
  ValueToValueMapTy copies;
  bool may_be_real = unit.image.backend == Feature::vulkan || unit.image.backend == Feature::metal;
  Function* original = may_be_real ? CloneFunction(&unit.function, copies) : nullptr;
  emulator.replace_operations();
  if (original) prefer_on_real_warps(unit.function, *original);
}

}  // namespace treadle::compiler
