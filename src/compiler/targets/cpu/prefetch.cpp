// The processor's own prefetchers follow a few streams, within a page, and only while loads keep coming. A GPU's
// kernel defeats them with tiles, with grid strides, and by computing between barriers.
#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include <cmath>

#include "compiler/targets/cpu/passes.hpp"
#include "compiler/targets/cpu/schedule.hpp"
#include "compiler/targets/cpu/shapes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
using namespace PatternMatch;
namespace {

// Memory is 150 ns away, in which a core moves 2 KB. Twice that, at a word a thread, allows for a busy machine.
constexpr unsigned threads_ahead = 1024;

// Steps of a power of two fall in one set of the cache, which has eight ways or more.
constexpr unsigned iterations_ahead = 6;

// Shorter steps than this make one stream.
constexpr double far_bytes = 512;

// The step of a counter of `loop`, if `value` is one.
Value* step_of(Value* value, const Loop& loop) {
  auto* phi = dyn_cast<PHINode>(value);
  Value* step = nullptr;
  if (!phi || phi->getParent() != loop.getHeader()) return nullptr;
  Value* next = phi->getIncomingValueForBlock(loop.getLoopLatch());
  return match(next, m_c_Add(m_Specific(phi), m_Value(step))) && loop.isLoopInvariant(step) ? step : nullptr;
}

// Roughly how far `value` moves in an iteration, as far as sums and products show. An unknown factor counts as far.
double pace(Value* value, const Loop& loop, unsigned depth = 10) {
  const auto size = [](Value* factor) {
    const auto* constant = dyn_cast<ConstantInt>(factor);
    return constant ? std::abs(static_cast<double>(constant->getSExtValue())) : far_bytes;
  };
  const auto of = [&](Value* operand) { return pace(operand, loop, depth - 1); };
  Value *a = nullptr, *b = nullptr;
  if (depth == 0 || loop.isLoopInvariant(value)) return 0;
  if (Value* step = step_of(value, loop)) return size(step);
  if (match(value, m_CombineOr(m_AddLike(m_Value(a), m_Value(b)), m_Sub(m_Value(a), m_Value(b))))) return of(a) + of(b);
  if (match(value, m_Mul(m_Value(a), m_Value(b)))) return of(a) * size(b) + of(b) * size(a);
  if (match(value, m_Shl(m_Value(a), m_Value(b))) && isa<ConstantInt>(b)) return of(a) * std::exp2(size(b));
  return isa<CastInst>(value) ? of(cast<User>(value)->getOperand(0)) : 0;
}

// Repeats the integer arithmetic that leads to `value`, on whatever `other` puts in place of its inputs.
Value* recompute(IRBuilderBase& builder, Value* value, function_ref<Value*(Value*)> other,
                 DenseMap<Value*, Value*>& known) {
  if (Value* found = known.lookup(value)) return found;
  if (!value->getType()->isIntegerTy() || !isa<BinaryOperator, CastInst, MinMaxIntrinsic>(value))
    return known[value] = other(value);
  auto* instruction = cast<Instruction>(value);
  SmallVector<Value*, 3> operands;
  for (Value* operand : instruction->operands()) operands.push_back(recompute(builder, operand, other, known));
  if (instruction->isIntDivRem() && !isa<Constant>(operands[1])) return known[value] = value;
  if (equal(operands, instruction->operand_values())) return known[value] = value;
  if (match(value, m_AddLike(m_Value(), m_Value()))) return known[value] = builder.CreateAdd(operands[0], operands[1]);
  Instruction* copy = builder.Insert(instruction->clone());
  copy->dropPoisonGeneratingAnnotations();
  for (const auto [use, operand] : zip(copy->operands(), operands)) use = operand;
  return known[value] = copy;
}

class Prefetcher {
 public:
  Prefetcher(Function& function, const Gang& gang)
      : gang_(gang), schedule_(function), shapes_(function, gang, &schedule_), builder_(function.getContext()) {}

  // Whether the access reads or writes a buffer, at a different place in each lane.
  bool wants(Instruction& instruction) const {
    const auto access = access_of(instruction);
    if (!access || is_indivisible(instruction)) return false;
    const Shape shape = shapes_(access->pointer->get());
    return locate(access->pointer->get()).space == Space::device && (shape.varying || shape.stride != 0);
  }

  const Loop* loop_of(const Instruction& access) const { return schedule_.loops().getLoopFor(access.getParent()); }

  void add(Instruction& access) {
    Value* pointer = getLoadStorePointerOperand(&access);
    const Location location = locate(pointer);
    builder_.SetInsertPoint(&access);
    Value* later = shapes_(pointer).dense() ? following(location.offset, loop_of(access))
                                            : in_next_rows(location.offset, loop_of(access));
    if (later != location.offset) call_op(builder_, Op::prefetch, {builder_.CreatePtrAdd(location.root, later)});
  }

 private:
  Value* with(Value* offset, function_ref<Value*(Value*)> other) {
    DenseMap<Value*, Value*> known;
    return recompute(builder_, offset, other, known);
  }

  Value* times(Value* value, unsigned factor) {
    return builder_.CreateMul(value, builder_.CreateZExtOrTrunc(builder_.getInt32(factor), value->getType()));
  }

  // Where neighbouring lanes go in a later workgroup or, in a loop that takes long steps, in a later iteration.
  Value* following(Value* offset, const Loop* loop) {
    if (!loop)
      return with(offset, [&](Value* input) {
        if (builtin_of(*input) != Builtin::hardware_group_id || constant_argument(*cast<CallInst>(input), 0) != 0)
          return input;
        return builder_.CreateAdd(input, builder_.getInt32(divideCeil(threads_ahead, gang_.threads() * gang_.count)));
      });
    const double innermost = pace(offset, *loop);
    while (loop && pace(offset, *loop) < far_bytes) loop = loop->getParentLoop();
    // Some processors do not follow masked loads, even from line to line.
    if (!loop)
      return innermost < Scratch::cache_line ? offset : builder_.CreateAdd(offset, builder_.getInt64(threads_ahead));
    return with(offset, [&](Value* input) {
      Value* step = step_of(input, *loop);
      return step ? builder_.CreateAdd(input, times(step, iterations_ahead)) : input;
    });
  }

  // Where each lane walks a row of its own, the next gang's rows most likely come after the last lane's. Walking
  // those as many times faster as there are lanes covers them.
  Value* in_next_rows(Value* offset, const Loop* loop) {
    const double bytes = loop ? pace(offset, *loop) : 0;
    if (bytes == 0 || bytes * gang_.lanes > Scratch::cache_line) return offset;
    Value* faster = with(offset, [&](Value* input) {
      if (!step_of(input, *loop)) return input;
      Value* start = cast<PHINode>(input)->getIncomingValueForBlock(loop->getLoopPreheader());
      return builder_.CreateAdd(start, times(builder_.CreateSub(input, start), gang_.lanes));
    });
    return builder_.CreateAdd(faster, builder_.getInt64(threads_ahead));
  }

  const Gang& gang_;
  Schedule schedule_;
  Shapes shapes_;
  IRBuilder<> builder_;
};

// The same for accesses that differ only by a constant within a cache line, such as the fields of a struct.
std::pair<Value*, uint64_t> line_of(Instruction& access) {
  Value *offset = locate(getLoadStorePointerOperand(&access)).offset, *rest = nullptr;
  uint64_t bytes = 0;
  if (match(offset, m_AddLike(m_Value(rest), m_ConstantInt(bytes)))) return {rest, bytes / Scratch::cache_line};
  return {offset, 0};
}

}  // namespace

void prefetch(Function& function, const Gang& gang) {
  Prefetcher prefetcher(function, gang);
  MapVector<std::pair<Value*, const Loop*>, MapVector<std::pair<Value*, uint64_t>, Instruction*>> streams;
  for (Instruction& access : instructions(function))
    if (prefetcher.wants(access))
      streams[{locate(getLoadStorePointerOperand(&access)).root, prefetcher.loop_of(access)}].try_emplace(
          line_of(access), &access);
  // Many accesses to one buffer are the rows of a tile if the threads cooperate. Otherwise they are a neighbourhood,
  // of which all but the last row is in the cache.
  const size_t most = calls_of(function, Builtin::barrier).empty() ? 4 : 16;
  for (const auto& accesses : make_second_range(streams))
    for (const auto& [line, access] : drop_begin(accesses, accesses.size() > most ? accesses.size() - 1 : 0))
      prefetcher.add(*access);
}

}  // namespace treadle::compiler::cpu
