#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "bundle/abi.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/thread_number.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

// What a thread can ask about one axis.
struct Axis {
  Value *local_id, *group_id, *thread_id, *group_size, *group_count, *thread_count;
};

Axis compute_axis(IRBuilder<>& builder, const Unit& unit, uint32_t axis) {
  Type* word = builder.getInt32Ty();
  auto header = [&](size_t field) { return load_argument(builder, word, field + axis * sizeof(uint32_t)); };
  uint32_t size = unit.info.group_size[axis];
  Axis values{.local_id = builder.getInt32(0), .group_size = builder.getInt32(size)};
  if (size > 1) values.local_id = known_below(call_local_id(builder, axis), size);
  values.group_id = call_builtin(builder, Builtin::hardware_group_id, word, builder.getInt32(axis));
  // CUDA takes 2^31 - 1 groups along x, which is as many as there can be of two threads or more.
  bool in_one_part =
      unit.image.backend == Feature::cpu || (unit.image.backend == Feature::cuda && axis == 0 && size > 1);
  if (!in_one_part) values.group_id = builder.CreateNUWAdd(values.group_id, header(offsetof(abi::Header, first_group)));
  values.thread_id = builder.CreateNUWAdd(builder.CreateNUWMul(values.group_id, values.group_size), values.local_id);
  values.group_count = header(offsetof(abi::Header, group_count));
  values.thread_count = builder.CreateMul(values.group_count, values.group_size);
  if (!unit.info.whole_groups)
    values.thread_count = builder.CreateSub(values.thread_count, header(offsetof(abi::Header, trim)));
  return values;
}

}  // namespace

void lower_launch_queries(const Unit& unit) {
  Function& function = unit.function;
  constexpr std::pair<Builtin, Value * Axis::*> queries[] = {
      {Builtin::local_id, &Axis::local_id},       {Builtin::group_id, &Axis::group_id},
      {Builtin::thread_id, &Axis::thread_id},     {Builtin::group_size, &Axis::group_size},
      {Builtin::group_count, &Axis::group_count}, {Builtin::thread_count, &Axis::thread_count}};
  std::vector<std::pair<CallInst*, Value * Axis::*>> calls;
  for (auto [builtin, member] : queries)
    for (CallInst* call : calls_of(function, builtin)) calls.emplace_back(call, member);

  // Everything new goes in a block of its own after the variables, where the guard can branch.
  BasicBlock* entry = &function.getEntryBlock();
  for (Instruction& instruction : make_early_inc_range(*entry))
    if (isa<AllocaInst>(instruction) && &instruction != &entry->front()) instruction.moveBefore(entry->begin());
  BasicBlock* body = entry->splitBasicBlock(entry->getFirstNonPHIOrDbgOrAlloca(), "body");
  entry->getTerminator()->eraseFromParent();
  IRBuilder<> builder(entry);

  std::array<Axis, 3> axes{};
  Value* launched = builder.getTrue();
  for (uint32_t axis = 0; axis < 3; ++axis) {
    axes[axis] = compute_axis(builder, unit, axis);
    if (!unit.info.whole_groups && unit.info.group_size[axis] > 1)
      launched = builder.CreateAnd(builder.CreateICmpULT(axes[axis].thread_id, axes[axis].thread_count), launched);
  }
  for (auto [call, member] : calls) replace(*call, axes.at(constant_argument(*call, 0)).*member);
  for (CallInst* call : calls_of(function, Builtin::dynamic_shared_bytes))
    replace(*call, load_argument(builder, call->getType(), offsetof(abi::Header, dynamic_shared_bytes)));
  BasicBlock* idle = BasicBlock::Create(function.getContext(), "idle", &function);
  builder.CreateCondBr(launched, body, idle);
  IRBuilder<>(idle).CreateRetVoid();
}

}  // namespace treadle::compiler
