// These languages choose the group's size at launch, and an image has one size. A kernel that cannot tell the size may
// have any. One that can must have the size that it was written for.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include <treadle/error.hpp>

#include "compiler/frontend/dialects/dialects.hpp"
#include "compiler/limits.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler::dialects {

using namespace llvm;

namespace {

Value* unextended(Value* value) { return isa<ZExtInst>(value) ? cast<ZExtInst>(value)->getOperand(0) : value; }

bool is_query(Value* value, Builtin builtin, uint32_t axis) {
  auto* call = dyn_cast<CallInst>(unextended(value));
  return call && builtin_of(*call) == builtin && constant_argument(*call, 0) == axis;
}

// Whether `value` is the operation on two operands that pass the tests, in either order.
bool is_made_of(Value* value, unsigned opcode, function_ref<bool(Value*)> first, function_ref<bool(Value*)> second) {
  auto* operation = dyn_cast<BinaryOperator>(unextended(value));
  if (!operation || operation->getOpcode() != opcode) return false;
  Value *a = operation->getOperand(0), *b = operation->getOperand(1);
  return (first(a) && second(b)) || (first(b) && second(a));
}

// Finds `blockIdx * blockDim + threadIdx` and `gridDim * blockDim`, which do not depend on the group's size.
void find_thread_positions(Function& function) {
  for (Instruction& instruction : instructions(function))
    for (uint32_t axis = 0; axis < 3 && isa<BinaryOperator>(instruction); ++axis) {
      auto query = [axis](Builtin builtin) { return [=](Value* value) { return is_query(value, builtin, axis); }; };
      auto in_threads = [&](Builtin groups) {
        return [=](Value* value) {
          return is_made_of(value, Instruction::Mul, query(groups), query(Builtin::group_size));
        };
      };
      bool is_id = is_made_of(&instruction, Instruction::Add, in_threads(Builtin::group_id), query(Builtin::local_id));
      if (!is_id && !in_threads(Builtin::group_count)(&instruction)) continue;
      IRBuilder<> builder(&instruction);
      Value* position = call_builtin(builder, is_id ? Builtin::thread_id : Builtin::thread_count, builder.getInt32Ty(),
                                     builder.getInt32(axis));
      instruction.replaceAllUsesWith(builder.CreateZExtOrTrunc(position, instruction.getType()));
    }
  run_llvm(function, "adce");
}

bool has_one_row(Function& function) {
  for (Builtin query : {Builtin::local_id, Builtin::thread_id})
    for (CallInst* call : calls_of(function, query))
      if (constant_argument(*call, 0) != 0) return false;
  return true;
}

bool shows_group(const Instruction& instruction) {
  using enum Builtin;
  if (std::optional<Builtin> builtin = builtin_of(instruction))
    return is_subgroup_operation(*builtin) ||
           is_contained({local_id, group_id, group_size, group_count, barrier, subgroup_lane, subgroup_id, native},
                        *builtin);
  return any_of(instruction.operand_values(), [](const Value* operand) {
    return operand->getType()->isPointerTy() && space_of(*getUnderlyingObject(operand)) == Space::shared;
  });
}

}  // namespace

void settle_group(Entry& entry, uint32_t bound, Language language, const Options& options, std::string& warnings) {
  KernelInfo& info = entry.info;
  std::string place = fmt::format("{}:{}", info.where.file, info.where.line);
  std::optional<std::array<uint32_t, 3>> given = chosen_group_size(info, options);
  if (info.whole_groups) {
    // Clang has checked a size that it read, but nothing has checked one in LLVM IR.
    if (!is_group_size(info.group_size))
      throw CompileError(fmt::format("{}: error: a workgroup has 1 to {} threads, so it cannot be {}", place,
                                     max_group_threads, fmt::join(info.group_size, "x")));
    if (options.group_sizes.contains(info.name) && given != info.group_size)
      throw CompileError(
          fmt::format("{}: error: '{}' requires groups of {}", place, info.name, fmt::join(info.group_size, "x")));
    return;
  }
  bool one_row = has_one_row(*entry.function);
  find_thread_positions(*entry.function);
  auto shown = find_if(instructions(*entry.function), shows_group);
  bool depends = shown != inst_end(entry.function);
  if (!given && one_row)
    info.group_size = {bound != 0 ? std::min<uint32_t>(bound, max_group_threads) : usual_threads, 1, 1};
  bool bounded = !given && one_row && bound != 0;
  uint64_t threads = uint64_t{info.group_size[0]} * info.group_size[1] * info.group_size[2];
  if (given && bound != 0 && threads > bound)
    throw CompileError(
        fmt::format("{}: error: '{}' allows {} threads in a group, and not {}", place, info.name, bound, threads));
  // CUDA has no launch that ends inside a block.
  info.whole_groups = depends || ((given || bounded) && (language == Language::Cuda || language == Language::Hip));
  info.group_guessed = depends && !given && !bounded;
  if (info.group_guessed)
    warnings += fmt::format(
        "{}: warning: '{}' depends on the size of its group, at line {}, and none was given; it is compiled for {}, "
        "which a launch must confirm\n",
        place, info.name, source_line(*shown).line, fmt::join(info.group_size, "x"));
}

}  // namespace treadle::compiler::dialects
