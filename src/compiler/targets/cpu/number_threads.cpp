#include "compiler/targets/cpu/passes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

// Splits `index` into three digits, the lowest first.
std::array<Value*, 3> digits(IRBuilderBase& builder, Value* index, const std::array<uint32_t, 3>& bases) {
  std::array<Value*, 3> result{};
  uint32_t below = 1;
  for (const auto [digit, base] : zip(result, bases)) {
    digit = base == 1 ? builder.getInt32(0) : index;
    if (below != 1) digit = builder.CreateUDiv(digit, builder.getInt32(below));
    below *= base;
    if (below != bases[0] * bases[1] * bases[2]) digit = builder.CreateURem(digit, builder.getInt32(base));
  }
  return result;
}

}  // namespace

void number_threads(Function& function, const KernelInfo& info, const Gang& gang) {
  const auto [x, y, z] = info.group_size;
  const uint32_t row = gang.flat ? x * y * z : x, width = gang.lanes * gang.parts_x;
  const uint32_t columns = divideCeil(row, width), rows = gang.flat ? 1 : y / gang.parts_y;

  BasicBlock& entry = function.getEntryBlock();
  IRBuilder<> builder(&entry, entry.getFirstNonPHIOrDbgOrAlloca());
  const auto scaled_sum = [&](Value* high, uint32_t scale, Value* low) {
    return builder.CreateAdd(builder.CreateMul(high, builder.getInt32(scale)), low);
  };
  Value *lane = lane_index(builder, gang), *index = gang_index(builder, gang);
  auto position = digits(builder, index, {columns, rows, gang.flat ? 1 : z});
  if (gang.sweeps > 1) {
    position = digits(builder, call_op(builder, Op::sweep), {1, rows, z});
    position[0] = index;
  }
  Value* part_x = part_index(builder, gang.parts_x - 1);
  Value* part_y = builder.CreateLShr(part_index(builder, gang.parts() - gang.parts_x), Log2_32(gang.parts_x));
  Value* along_row = scaled_sum(scaled_sum(position[0], gang.parts_x, part_x), gang.lanes, lane);
  const auto ids = gang.flat ? digits(builder, along_row, info.group_size)
                             : std::array{along_row, scaled_sum(position[1], gang.parts_y, part_y), position[2]};

  if (row % width != 0) {
    Value* exists = builder.CreateICmpULT(along_row, builder.getInt32(row));
    BasicBlock* body = entry.splitBasicBlock(builder.GetInsertPoint());
    BasicBlock* absent = BasicBlock::Create(function.getContext(), "absent", &function);
    ReturnInst::Create(function.getContext(), absent);
    entry.getTerminator()->eraseFromParent();
    BranchInst::Create(body, absent, exists, &entry);
  }

  for (CallInst* call : calls_of(function, Builtin::local_id)) replace(*call, ids.at(constant_argument(*call, 0)));
  for (CallInst* call : calls_of(function, Builtin::subgroup_lane)) replace(*call, lane);
  for (CallInst* call : calls_of(function, Builtin::subgroup_id)) replace(*call, index);
  for (CallInst* call : calls_of(function, Builtin::subgroup_size)) replace(*call, builder.getInt32(gang.lanes));
}

}  // namespace treadle::compiler::cpu
