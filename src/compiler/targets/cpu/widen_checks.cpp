#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/targets/cpu/widening.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
using namespace PatternMatch;
namespace {

Values nothing() { return {}; }

}  // namespace

Checks::Checks(Widening& widening, Function& function) : widening_(widening) {
  const auto reports = [&](const Use& use) {
    return for_reports_.contains(use.getUser()) || (op_of(*use.getUser()) == Op::check && use.getOperandNo() != 0);
  };
  for (BasicBlock& block : function)
    for (Instruction& instruction : reverse(block))
      if (isa<BinaryOperator, CastInst, CmpInst, SelectInst>(instruction) && all_of(instruction.uses(), reports))
        for_reports_.insert(&instruction);
}

void Checks::add(CallInst& check) {
  Value* ok = check.getArgOperand(0);
  Conditions tests;
  const auto steady_before = steady_;
  if (!widening_.shapes(ok).uniform() &&
      all_of(widening_.parts(ok), [&](unsigned part) { return add_tests(ok, true, part, tests); })) {
    pending_.push_back(&check);
    tests_.insert_range(tests);
    return;
  }
  steady_ = steady_before;
  flush();
  test_each_lane(check);
}

// Adds scalar tests that make `condition` as `expected` in all lanes of a part, active or not, if there are such tests.
bool Checks::add_tests(Value* condition, bool expected, unsigned part, Conditions& tests) {
  IRBuilder<>& builder = widening_.builder;
  const Shapes& shapes = widening_.shapes;
  Value *a = nullptr, *b = nullptr;
  if (match(condition, m_Not(m_Value(a)))) return add_tests(a, !expected, part, tests);
  if (expected ? match(condition, m_LogicalAnd(m_Value(a), m_Value(b)))
               : match(condition, m_LogicalOr(m_Value(a), m_Value(b))))
    return add_tests(a, expected, part, tests) && add_tests(b, expected, part, tests);
  if (match(condition, m_LogicalOp(m_Value(a), m_Value(b))) && shapes(a).uniform() != shapes(b).uniform())
    return add_tests(shapes(a).uniform() ? b : a, expected, part, tests);
  if (shapes(condition).varying) return false;

  CmpPredicate found;
  CmpInst::Predicate predicate = CmpInst::BAD_ICMP_PREDICATE;
  if (match(condition, m_ICmp(found, m_Value(a), m_Value(b)))) {
    predicate = expected ? found.dropSameSign() : CmpInst::getInversePredicate(found);
    if (ICmpInst::isGT(predicate) || ICmpInst::isGE(predicate))
      std::swap(a, b), predicate = CmpInst::getSwappedPredicate(predicate);
  }
  if (!CmpInst::isUnsigned(predicate) || shapes(a).stride <= 0) {
    const Widening::Form form = widening_.form(condition, part);
    tests.insert_range(form.guards);
    tests.insert(builder.CreateICmpEQ(form.first, builder.getInt1(expected)));
    return true;
  }

  // A rising index is below a limit if its first lane is far enough below it, which also shows that it does not wrap.
  const Widening::Form index = widening_.form(a, part), bound = widening_.form(b, part);
  Value* limit = bound.first;
  steady_.insert({index.first, false});
  if (any_of(a->users(), IsaPred<SExtInst>)) {
    const APInt largest = APInt::getSignedMaxValue(a->getType()->getIntegerBitWidth());
    limit = builder.CreateBinaryIntrinsic(Intrinsic::umin, limit, builder.getInt(largest));
    steady_.insert({index.first, true});
  }
  const int64_t room = shapes.span(shapes(a)) - (predicate == CmpInst::ICMP_ULE ? 1 : 0);
  limit = builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, limit, ConstantInt::get(a->getType(), room));
  tests.insert_range(index.guards);
  tests.insert_range(bound.guards);
  tests.insert(builder.CreateICmpULT(index.first, limit));
  return true;
}

// A value as one thread has it. What only a report needs is computed here, for that thread alone.
Value* Checks::of_thread(Value* value, Value* thread, DenseMap<Value*, Value*>& known) {
  if (Value* found = known.lookup(value)) return found;
  Value* result = nullptr;
  if (for_reports_.contains(value))
    result = widening_.scalar_copy(*cast<Instruction>(value),
                                   [&](Value* operand) { return of_thread(operand, thread, known); });
  else if (widening_.shapes(value).uniform())
    result = widening_.first(value);
  else
    result = widening_.builder.CreateExtractElement(widening_.whole(value), thread);
  return known[value] = result;
}

void Checks::test_each_lane(CallInst& check) {
  IRBuilder<>& builder = widening_.builder;
  Value *ok = check.getArgOperand(0), *failing = nullptr;
  if (widening_.shapes(ok).uniform()) {
    ok = widening_.first(ok);
  } else {
    Values parts;
    for (unsigned part = 0; part < widening_.gang.parts(); ++part) {
      Value *bad = builder.CreateNot(widening_.vector(ok, part)), *active = widening_.active(part);
      parts.push_back(active ? builder.CreateLogicalAnd(active, bad) : bad);
    }
    ok = builder.CreateIsNull(widening_.bits(builder.CreateOr(parts)));
    failing = parts.size() == 1 ? parts[0] : concatenateVectors(builder, parts);
  }

  const auto report = [&] {
    Value* lanes = failing ? failing : widening_.active(0) ? widening_.whole(widening_.mask) : nullptr;
    Value* lane = lanes ? builder.CreateBinaryIntrinsic(Intrinsic::cttz, widening_.bits(lanes), builder.getTrue())
                        : builder.getInt32(0);
    Values arguments;
    DenseMap<Value*, Value*> known;
    for (Value* argument : drop_begin(check.args(), 2)) arguments.push_back(of_thread(argument, lane, known));
    builder.CreateCall(cast<Function>(check.getArgOperand(1)), arguments);
    builder.CreateRetVoid();
    builder.SetInsertPoint(widening_.add_block("unreachable"));
    return Values{};
  };
  Conditions passes;
  passes.insert(ok);
  widening_.branch(passes, nothing, report);
}

Values Checks::before(const Conditions& conditions, function_ref<Values()> usual, function_ref<Values()> otherwise) {
  if (!conditions.empty()) return make_with(conditions, usual, otherwise);
  flush();
  return usual();
}

void Checks::flush() { make_with({}, nothing, nothing); }

Values Checks::make_with(const Conditions& conditions, function_ref<Values()> usual, function_ref<Values()> otherwise) {
  Conditions all = std::exchange(tests_, {});
  all.insert_range(conditions);
  all.remove_if([&](Value* guard) { return steady_.contains(widening_.wrap_guards.lookup(guard)); });
  steady_.clear();
  const auto checks = std::exchange(pending_, {});
  return widening_.branch(all, usual, [&] {
    for (CallInst* check : checks) test_each_lane(*check);
    return otherwise();
  });
}

}  // namespace treadle::compiler::cpu
