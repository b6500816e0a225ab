#include "bundle/abi.hpp"
#include "compiler/targets/cpu/passes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

Function& declare_entry(Module& module, const KernelInfo& info) {
  LLVMContext& context = module.getContext();
  Type *pointer = PointerType::getUnqual(context), *index = Type::getInt64Ty(context);
  auto* type = FunctionType::get(Type::getVoidTy(context), {pointer, index, index, pointer}, false);
  Function* entry = Function::Create(type, GlobalValue::ExternalLinkage, "treadle_entry");
  module.getFunctionList().push_front(entry);
  entry->setDoesNotThrow();
  for (const auto [argument, name] : zip(entry->args(), std::array{"block", "first", "last", "scratch"}))
    argument.setName(name);
  entry->addParamAttrs(0, AttrBuilder(context)
                              .addAttribute(Attribute::NoAlias)
                              .addAttribute(Attribute::ReadOnly)
                              .addDereferenceableAttr(info.block_bytes)
                              .addAlignmentAttr(abi::block_alignment));
  entry->addParamAttrs(3, AttrBuilder(context).addAttribute(Attribute::NoAlias).addAlignmentAttr(Scratch::cache_line));
  return *entry;
}

}  // namespace

Function& make_entry(Function& function, const KernelInfo& info, const Gang& gang, uint32_t scratch_bytes) {
  Function& entry = declare_entry(*function.getParent(), info);
  Value *block = entry.getArg(0), *first = entry.getArg(1), *last = entry.getArg(2), *scratch = entry.getArg(3);
  const auto add_block = [&](const char* name) { return BasicBlock::Create(entry.getContext(), name, &entry); };
  BasicBlock *start = add_block("start"), *setup = add_block("setup"), *row = add_block("row"),
             *sweep = add_block("sweep"), *group = add_block("group");
  BasicBlock* body = &function.getEntryBlock();
  entry.splice(entry.end(), &function);
  function.deleteBody();
  BasicBlock *next = add_block("group.next"), *next_sweep = add_block("sweep.next"), *next_row = add_block("row.next"),
             *end = add_block("end");
  IRBuilder<> builder(start);
  for (BasicBlock& leaving : entry)
    if (auto* exit = dyn_cast_or_null<ReturnInst>(leaving.getTerminator())) {
      exit->eraseFromParent();
      BranchInst::Create(next, &leaving);
    }
  builder.CreateCondBr(builder.CreateICmpULT(first, last), setup, end);

  builder.SetInsertPoint(setup);
  for (Argument& root : drop_begin(function.args()))
    root.replaceAllUsesWith(load_argument(builder, builder.getPtrTy(), address_offset(root)));
  function.getArg(0)->replaceAllUsesWith(block);
  Value* dynamic_shared = builder.CreatePtrAdd(scratch, builder.getInt64(scratch_bytes));
  replace_op(entry, Op::scratch, [&](IRBuilderBase&, CallInst& call) {
    return cast<Constant>(call.getArgOperand(0))->isOneValue() ? dynamic_shared : scratch;
  });

  // The first group's position is divided out of its index, and the others are counted from there.
  Type *word = builder.getInt32Ty(), *wide = builder.getInt64Ty();
  const auto counter = [](BasicBlock* header, BasicBlock* from, Value* start) {
    PHINode* phi = PHINode::Create(start->getType(), 2, "", header);
    phi->addIncoming(start, from);
    return phi;
  };
  std::array<Value*, 3> counts{};
  std::array<PHINode*, 3> starts{};
  Value* rest = first;
  for (unsigned axis = 0; axis < 3; ++axis) {
    counts[axis] = load_argument(builder, word, offsetof(abi::Header, group_count) + 4 * axis);
    Value* count = builder.CreateZExt(counts[axis], wide);
    starts[axis] = counter(row, setup, builder.CreateTrunc(builder.CreateURem(rest, count), word));
    rest = builder.CreateUDiv(rest, count);
  }
  PHINode* left = counter(row, setup, builder.CreateSub(last, first));
  builder.CreateBr(row);

  // The groups along x have a loop of their own, so that what depends on y and z alone is computed outside it.
  builder.SetInsertPoint(row);
  Value* length = builder.CreateBinaryIntrinsic(Intrinsic::umin, left,
                                                builder.CreateZExt(builder.CreateSub(counts[0], starts[0]), wide));
  Value* x_end = builder.CreateAdd(starts[0], builder.CreateTrunc(length, word));
  builder.CreateBr(sweep);
  PHINode *sweep_index = counter(sweep, row, builder.getInt32(0)), *x = counter(group, sweep, starts[0]);
  BranchInst::Create(group, sweep);
  BranchInst::Create(body, group);
  replace_op(entry, Op::sweep, [&](IRBuilderBase&, CallInst&) { return sweep_index; });
  const std::array ids{x, starts[1], starts[2]};
  for (CallInst* call : calls_of(entry, Builtin::hardware_group_id))
    replace(*call, ids.at(constant_argument(*call, 0)));

  const auto count_up = [&](BasicBlock* latch, PHINode* phi, Value* limit, BasicBlock* after) {
    builder.SetInsertPoint(latch);
    Value* raised = builder.CreateNUWAdd(phi, builder.getInt32(1));
    phi->addIncoming(raised, latch);
    builder.CreateCondBr(builder.CreateICmpULT(raised, limit), phi->getParent(), after);
  };
  count_up(next, x, x_end, next_sweep);
  count_up(next_sweep, sweep_index, builder.getInt32(gang.sweeps), next_row);

  builder.SetInsertPoint(next_row);
  Value* y = builder.CreateAdd(starts[1], builder.getInt32(1));
  Value* carry = builder.CreateICmpEQ(y, counts[1]);
  starts[0]->addIncoming(builder.getInt32(0), next_row);
  starts[1]->addIncoming(builder.CreateSelect(carry, builder.getInt32(0), y), next_row);
  starts[2]->addIncoming(builder.CreateAdd(starts[2], builder.CreateZExt(carry, word)), next_row);
  Value* still_left = builder.CreateSub(left, length);
  left->addIncoming(still_left, next_row);
  builder.CreateCondBr(builder.CreateIsNotNull(still_left), row, end);
  ReturnInst::Create(entry.getContext(), end);
  return entry;
}

}  // namespace treadle::compiler::cpu
