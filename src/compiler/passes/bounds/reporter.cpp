// What a thread does when a check fails.
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <algorithm>
#include <ranges>

#include "bundle/abi.hpp"
#include "compiler/passes/bounds/bounds.hpp"
#include "compiler/passes/bounds/index_checks.hpp"
#include "compiler/passes/hide.hpp"

namespace treadle::compiler::bounds {
namespace {

using namespace llvm;

/// Splits off a block that holds nothing but the `ret`. A kernel that never returns is given one.
BasicBlock* make_exit(Function& function) {
  for (BasicBlock& block : function)
    if (isa<ReturnInst>(block.getTerminator())) return block.splitBasicBlock(block.getTerminator(), "exit");
  BasicBlock* exit = BasicBlock::Create(function.getContext(), "exit", &function);
  ReturnInst::Create(function.getContext(), exit);
  return exit;
}

}  // namespace

Reporter::Reporter(const Unit& unit) : unit_(unit) {
  Function& function = unit.function;
  BasicBlock* exit = make_exit(function);
  BasicBlock* report = BasicBlock::Create(function.getContext(), "report", &function, exit);
  BasicBlock* write = BasicBlock::Create(function.getContext(), "report.write", &function, exit);

  IRBuilder<> builder(report);
  fault_ = {builder.CreatePHI(builder.getInt32Ty(), 0), builder.CreatePHI(builder.getInt64Ty(), 0),
            builder.CreatePHI(builder.getInt64Ty(), 0)};
  Value* claim = builder.CreateAtomicCmpXchg(function.getArg(claim_parameter), builder.getInt32(0), builder.getInt32(1),
                                             Align(4), AtomicOrdering::Monotonic, AtomicOrdering::Monotonic);
  builder.CreateCondBr(builder.CreateExtractValue(claim, 1), write, exit);

  builder.SetInsertPoint(write);
  auto store = [&](Value* value, size_t offset) {
    Value* field = builder.CreatePtrAdd(function.getArg(fault_parameter), builder.getInt64(offset));
    builder.CreateAlignedStore(value, field, Align(value->getType()->getIntegerBitWidth() / 8));
  };
  auto [site, offset, size] = fault_;
  store(load_argument(builder, builder.getInt32Ty(), offsetof(abi::Header, launch)), offsetof(abi::Fault, launch));
  store(offset, offsetof(abi::Fault, offset));
  store(size, offsetof(abi::Fault, size));
  store(site, offsetof(abi::Fault, site));
  builder.CreateBr(exit);
}

uint32_t Reporter::number_of(const bundle::Site& site) const {
  std::vector<bundle::Site>& sites = unit_.image.sites;
  auto known = std::ranges::find(sites, site);
  if (known == sites.end()) known = sites.insert(known, site);
  return known - sites.begin() + 1;
}

Instruction* Reporter::leave_if(Value* fails, Instruction& at) const {
  MDNode* unlikely = MDBuilder(at.getContext()).createUnlikelyBranchWeights();
  Instruction* end = SplitBlockAndInsertIfThen(fails, &at, /*Unreachable=*/false, unlikely);
  end->setSuccessor(0, fault_[0]->getParent());
  end->getParent()->setName("fault");
  return end;
}

Reporter::Fault Reporter::describe(IRBuilderBase& builder, const Check& check) const {
  const Region& region = *check.region;
  bundle::Site site{region.name, region.untyped ? static_cast<uint32_t>(check.width) : region.element_size,
                    source_line(*check.access)};
  // Adding a zero that no optimiser sees keeps this arithmetic from being shared with the access's own, and so from
  // holding registers and spoiling address modes where nothing fails.
  Position position = check.position;
  Value* zero = load_zero(builder);
  position.index = builder.CreateAdd(position.index, builder.CreateZExt(zero, position.index->getType()));
  Value* index = wide_index(builder, position);
  if (index == position.index && position.scale > 1) {
    // An absurd index must not wrap round to a good offset.
    int64_t limit = (int64_t{1} << 62) / position.scale;
    index = builder.CreateBinaryIntrinsic(Intrinsic::smin, index, builder.getInt64(limit));
    index = builder.CreateBinaryIntrinsic(Intrinsic::smax, index, builder.getInt64(-limit));
  }
  Value* scaled = builder.CreateMul(index, builder.getInt64(position.scale));
  return {builder.getInt32(number_of(site)), builder.CreateAdd(scaled, builder.getInt64(position.displacement)),
          builder.CreateMul(region.count, builder.getInt64(region.element_size))};
}

void Reporter::guard(std::span<const Check> checks, Instruction& at) {
  IRBuilder<> builder(&at);
  Instruction* end = leave_if(any_fails(builder, checks), at);
  builder.SetInsertPoint(end);
  Fault first = describe(builder, checks.back());
  for (const Check& check : checks.first(checks.size() - 1) | std::views::reverse) {
    Fault own = describe(builder, check);
    auto [site, offset, size] = own;
    Value* last_byte = builder.CreateAdd(offset, builder.getInt64(check.width - 1));
    Value* bad = builder.CreateOr(builder.CreateIsNeg(offset), builder.CreateICmpUGE(last_byte, size));
    if (check.condition) bad = builder.CreateLogicalAnd(check.condition, bad);
    for (auto [field, value] : zip(first, own)) field = builder.CreateSelect(bad, value, field);
  }
  for (auto [phi, field] : zip(fault_, first)) phi->addIncoming(field, end->getParent());
}

void Reporter::guard_index(CallInst& check) {
  IRBuilder<> builder(&check);
  Instruction* end = leave_if(builder.CreateNot(check.getArgOperand(index_valid)), check);
  builder.SetInsertPoint(end);
  const auto wide = [&](IndexOperand operand) {
    return builder.CreateZExt(check.getArgOperand(operand), builder.getInt64Ty());
  };
  // A site with no element size reports the value as its offset, and the position in the upper half of its size.
  const bundle::Site site{check.getFnAttr(index_name).getValueAsString().str(), 0, source_line(check),
                          check.hasFnAttr(index_asserts) ? bundle::Site::Kind::assertion : bundle::Site::Kind::bounds};
  const Fault fault{builder.getInt32(number_of(site)), wide(index_value),
                    builder.CreateOr(builder.CreateShl(wide(index_position), 32), wide(index_size))};
  for (auto [phi, field] : zip(fault_, fault)) phi->addIncoming(field, end->getParent());
  check.eraseFromParent();
}

}  // namespace treadle::compiler::bounds
