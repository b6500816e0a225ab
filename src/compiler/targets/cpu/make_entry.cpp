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

Function& make_entry(Function& function, const KernelInfo& info, uint32_t scratch_bytes) {
  Function& entry = declare_entry(*function.getParent(), info);
  Value *block = entry.getArg(0), *first = entry.getArg(1), *last = entry.getArg(2), *scratch = entry.getArg(3);
  const auto add_block = [&](const char* name) { return BasicBlock::Create(entry.getContext(), name, &entry); };
  BasicBlock *start = add_block("start"), *setup = add_block("setup"), *group = add_block("group");
  BasicBlock* body = &function.getEntryBlock();
  entry.splice(entry.end(), &function);
  function.deleteBody();
  BasicBlock *next = add_block("group.next"), *end = add_block("end");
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

  // The group's position is divided out of its index once, and counted from there.
  std::array<Value*, 3> counts{};
  std::array<PHINode*, 3> ids{};
  Value* rest = first;
  for (unsigned axis = 0; axis < 3; ++axis) {
    counts[axis] = load_argument(builder, builder.getInt32Ty(), offsetof(abi::Header, group_count) + 4 * axis);
    Value* count = builder.CreateZExt(counts[axis], builder.getInt64Ty());
    ids[axis] = PHINode::Create(builder.getInt32Ty(), 2, "group.id", group);
    ids[axis]->addIncoming(builder.CreateTrunc(builder.CreateURem(rest, count), builder.getInt32Ty()), setup);
    rest = builder.CreateUDiv(rest, count);
  }
  builder.CreateBr(group);
  builder.SetInsertPoint(group);
  PHINode* index = builder.CreatePHI(builder.getInt64Ty(), 2, "group.index");
  index->addIncoming(first, setup);
  builder.CreateBr(body);
  for (CallInst* call : calls_of(entry, Builtin::hardware_group_id))
    replace(*call, ids.at(constant_argument(*call, 0)));

  builder.SetInsertPoint(next);
  Value* carry = builder.getTrue();
  for (const auto [id, count] : zip(ids, counts)) {
    Value* raised = builder.CreateAdd(id, builder.CreateZExt(carry, id->getType()));
    carry = builder.CreateICmpEQ(raised, count);
    id->addIncoming(builder.CreateSelect(carry, builder.getInt32(0), raised), next);
  }
  Value* following = builder.CreateAdd(index, builder.getInt64(1));
  index->addIncoming(following, next);
  builder.CreateCondBr(builder.CreateICmpNE(following, last), group, end);
  ReturnInst::Create(entry.getContext(), end);
  return entry;
}

}  // namespace treadle::compiler::cpu
