// Subgroup operations. A subgroup is one vector, and a kernel that has them runs gangs of one part.
#include <numeric>

#include <treadle/kernel/builtins.hpp>

#include "compiler/passes/combine_words.hpp"
#include "compiler/targets/cpu/widening.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

using builtin::Combine;

Value* shuffle(Widening& widening, Value* word, Value* lane) {
  IRBuilder<>& builder = widening.builder;
  const unsigned lanes = widening.gang.lanes;
  Value* words = widening.vector(word, 0);
  if (widening.shapes(lane).scalar())
    return builder.CreateExtractElement(words, builder.CreateAnd(widening.first(lane), lanes - 1));
  Value* sources = builder.CreateAnd(widening.vector(lane, 0), lanes - 1);
  if (isa<Constant>(sources)) return builder.CreateShuffleVector(words, PoisonValue::get(words->getType()), sources);
  // LLVM makes one permutation of this.
  Value* result = PoisonValue::get(words->getType());
  for (unsigned i = 0; i < lanes; ++i)
    result = builder.CreateInsertElement(
        result, builder.CreateExtractElement(words, builder.CreateExtractElement(sources, i)), i);
  return result;
}

Value* result_of(Widening& widening, CallInst& call, Builtin builtin) {
  IRBuilder<>& builder = widening.builder;
  if (builtin == Builtin::shuffle) return shuffle(widening, call.getArgOperand(0), call.getArgOperand(1));
  Value *active = widening.active(0), *operand = widening.vector(call.getArgOperand(call.arg_size() - 1), 0);
  if (builtin == Builtin::ballot)
    return builder.CreateZExt(widening.bits(active ? builder.CreateLogicalAnd(active, operand) : operand),
                              call.getType());

  const auto combine = static_cast<Combine>(constant_argument(call, 0));
  const auto joined = [&](Value* a, Value* b) { return combine_words(builder, combine, a, b); };
  Constant* neutral = ConstantInt::get(operand->getType(), neutral_word(combine));
  if (active) operand = builder.CreateSelect(active, operand, neutral);
  if (builtin == Builtin::scan) return scan_lanes(widening, operand, neutral, joined);
  for (int distance = widening.gang.lanes / 2; distance > 0; distance /= 2) {
    SmallVector<int, 16> partners(widening.gang.lanes);
    for (const auto [lane, partner] : enumerate(partners)) partner = lane ^ distance;
    operand = joined(operand, builder.CreateShuffleVector(operand, partners));
  }
  return builder.CreateExtractElement(operand, uint64_t{0});
}

}  // namespace

Value* scan_lanes(Widening& widening, Value* vector, Constant* neutral, function_ref<Value*(Value*, Value*)> combine) {
  const unsigned lanes = widening.gang.lanes;
  for (unsigned distance = 1; distance < lanes; distance *= 2) {
    SmallVector<int, 16> shifted(lanes);
    std::iota(shifted.begin(), shifted.end(), lanes - distance);
    vector = combine(widening.builder.CreateShuffleVector(neutral, vector, shifted), vector);
  }
  return vector;
}

void widen_subgroup_operation(Widening& widening, CallInst& call, Builtin builtin) {
  widening.define(&call, {result_of(widening, call, builtin)});
}

}  // namespace treadle::compiler::cpu
