#include "compiler/targets/cpu/widening.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/targets/cpu/dots.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;

Widening::Widening(Function& function, const Gang& gang, const Machine& machine)
    : gang(gang), machine(machine), shapes(function, gang), builder(function.getContext()), function_(function) {}

SmallVector<unsigned, 4> Widening::parts(unsigned bits) const {
  SmallVector<unsigned, 4> result;
  for (unsigned part = 0; part < gang.parts(); ++part)
    if ((part & bits) == part) result.push_back(part);
  return result;
}

Widening::Form Widening::form(Value* value, unsigned part) const {
  if (!isa<Instruction>(value)) return {.first = value};
  return forms_.at({value, part & shapes(value).parts});
}

void Widening::define(Value* value, const Values& results) {
  for (const auto [part, result] : zip_equal(parts(value), results))
    define(value, part, shapes(value).varying ? Form{.vector = result} : Form{.first = result});
}

void Widening::define_pure(Instruction& instruction) {
  const Shape shape = shapes(&instruction);
  for (const unsigned part : parts(shape.parts)) {
    Form result;
    if (shape.varying) {
      result.vector = vector_copy(instruction, part);
    } else if (shape.stride != 0 && isa<MinMaxIntrinsic>(instruction)) {
      // The guess is that a clamp leaves every lane as it is.
      result.first = first(instruction.getOperand(shapes(instruction.getOperand(0)).stride != 0 ? 0 : 1), part);
      add_guards(instruction, part, result);
    } else {
      result.first = scalar_copy(instruction, [&](Value* operand) { return first(operand, part); });
      if (!shape.proven()) add_guards(instruction, part, result);
    }
    define(&instruction, part, std::move(result));
  }
}

Value* Widening::scalar_copy(Instruction& instruction, function_ref<Value*(Value*)> operand) {
  const Shape shape = shapes(&instruction);
  // Its bits need not be disjoint in an inactive first lane, from which the active ones are counted.
  if (instruction.getOpcode() == Instruction::Or && shape.stride != 0)
    return builder.CreateAdd(operand(instruction.getOperand(0)), operand(instruction.getOperand(1)));
  Instruction* copy = instruction.clone();
  for (Use& use : copy->operands()) use = operand(use);
  if (!shape.uniform()) copy->dropPoisonGeneratingAnnotations();
  return insert(copy, instruction.getName());
}

void Widening::add_guards(Instruction& instruction, unsigned part, Form& result) {
  Conditions guards;
  Value* strided = nullptr;
  for (Value* operand : instruction.operands()) {
    guards.insert_range(form(operand, part).guards);
    if (shapes(operand).stride != 0) strided = operand;
  }
  const auto constant = [](Value* like, int64_t value) { return ConstantInt::getSigned(like->getType(), value); };
  const auto last_of = [&](Value* operand) {
    Value* start = first(operand, part);
    return operand == strided ? builder.CreateAdd(start, constant(start, shapes.span(shapes(operand)))) : start;
  };
  const auto never_wraps = [&](bool is_signed) {
    if (shapes.aligned(shapes(strided))) return;
    const unsigned width = strided->getType()->getIntegerBitWidth();
    const int64_t span = shapes.span(shapes(strided));
    const APInt lowest = is_signed ? APInt::getSignedMinValue(width) : APInt::getZero(width);
    const auto predicate = span > 0 ? CmpInst::ICMP_ULE : CmpInst::ICMP_UGE;
    Value* guard = builder.CreateICmp(is_signed ? ICmpInst::getSignedPredicate(predicate) : predicate,
                                      first(strided, part), builder.getInt((span > 0 ? lowest - 1 : lowest) - span));
    if (span > 0) wrap_guards[guard] = {first(strided, part), is_signed};
    guards.insert(guard);
  };
  // An operation that is monotonic between its jumps has none among the lanes if the two ends are as far apart as
  // guessed.
  const auto ends_agree = [&](bool is_signed) {
    never_wraps(is_signed);
    Value* distance = builder.CreateSub(scalar_copy(instruction, last_of), result.first);
    guards.insert(builder.CreateICmpEQ(distance, constant(distance, shapes.span(shapes(&instruction)))));
  };
  const auto other = [&] { return first(instruction.getOperand(instruction.getOperand(0) == strided ? 1 : 0), part); };

  switch (strided ? instruction.getOpcode() : 0) {
    case Instruction::ZExt: never_wraps(false); break;
    case Instruction::SExt: never_wraps(true); break;
    case Instruction::And:
    case Instruction::LShr:
    case Instruction::UDiv:
    case Instruction::URem: ends_agree(false); break;
    case Instruction::AShr:
    case Instruction::SDiv:
    case Instruction::SRem: ends_agree(true); break;
    case Instruction::ICmp: ends_agree(cast<ICmpInst>(instruction).isSigned()); break;
    case Instruction::Call: {
      const auto wins = cast<MinMaxIntrinsic>(instruction).getPredicate();
      never_wraps(ICmpInst::isSigned(wins));
      Value* nearest = ICmpInst::isLT(wins) == (shapes(strided).stride > 0) ? last_of(strided) : result.first;
      guards.insert(builder.CreateICmp(ICmpInst::getNonStrictPredicate(wins), nearest, other()));
      break;
    }
    case Instruction::Mul:
      if (!isa<ConstantInt>(instruction.getOperand(1)))
        guards.insert(builder.CreateICmpEQ(other(), constant(strided, 1)));
      break;
    case Instruction::Select:
      if (shapes(instruction.getOperand(1)).stride != shapes(instruction.getOperand(2)).stride)
        guards.insert(builder.CreateICmpEQ(first(instruction.getOperand(0), part),
                                           builder.getInt1(strided == instruction.getOperand(1))));
      break;
    default: break;
  }
  result.guards.assign(guards.begin(), guards.end());
  // Long chains of guesses would otherwise repeat ever more branches at each access.
  constexpr size_t max_guards = 8;
  if (guards.size() > max_guards) result.guards = {builder.CreateAnd(result.guards)};
}

Value* Widening::vector(Value* value, unsigned part) {
  const Shape shape = shapes(value);
  const Key key{value, part & shape.parts};
  const Form known = form(value, part);
  if (known.vector) return known.vector;
  if (Value* made = made_.lookup(key)) return made;

  Value* result = nullptr;
  if (!shape.proven()) {
    result = vector_copy(*cast<Instruction>(value), part);
  } else if (shape.stride == 0) {
    result = builder.CreateVectorSplat(gang.lanes, known.first);
  } else {
    const bool is_pointer = value->getType()->isPointerTy();
    SmallVector<Constant*, 16> steps;
    for (int64_t lane = 0; lane < gang.lanes; ++lane)
      steps.push_back(
          ConstantInt::getSigned(is_pointer ? builder.getInt64Ty() : value->getType(), lane * shape.stride));
    result = is_pointer
                 ? builder.CreatePtrAdd(known.first, ConstantVector::get(steps))
                 : builder.CreateAdd(builder.CreateVectorSplat(gang.lanes, known.first), ConstantVector::get(steps));
  }
  history_.push_back(key);
  return made_[key] = result;
}

// No processor here divides vectors of integers, but a double holds the quotient of 32-bit ones exactly enough.
Value* Widening::divide(Instruction& instruction, unsigned part) {
  const unsigned opcode = instruction.getOpcode();
  const bool is_signed = opcode == Instruction::SDiv || opcode == Instruction::SRem;
  Value *dividend = vector(instruction.getOperand(0), part), *divisor = vector(instruction.getOperand(1), part);
  const auto real = [&](Value* value) {
    return builder.CreateCast(is_signed ? Instruction::SIToFP : Instruction::UIToFP, value,
                              vector_of(builder.getDoubleTy()));
  };
  Value* quotient = builder.CreateCast(is_signed ? Instruction::FPToSI : Instruction::FPToUI,
                                       builder.CreateFDiv(real(dividend), real(divisor)), dividend->getType());
  if (opcode == Instruction::SDiv || opcode == Instruction::UDiv) return quotient;
  return builder.CreateSub(dividend, builder.CreateMul(quotient, divisor));
}

Value* Widening::vector_copy(Instruction& instruction, unsigned part) {
  VectorType* type = vector_of(instruction.getType());
  if (isa<ExtractValueInst>(instruction)) return vector(instruction.getOperand(0), part);
  if (instruction.isIntDivRem() && !isa<Constant>(instruction.getOperand(1)) && type->getScalarSizeInBits() <= 32)
    return divide(instruction, part);
  if (auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction)) {
    SmallVector<Value*, 3> arguments;
    for (const auto [index, argument] : enumerate(intrinsic->args()))
      arguments.push_back(isVectorIntrinsicWithScalarOpAtArg(intrinsic->getIntrinsicID(), index, nullptr)
                              ? argument.get()
                              : vector(argument, part));
    return builder.CreateIntrinsic(type, intrinsic->getIntrinsicID(), arguments,
                                   isa<FPMathOperator>(intrinsic) ? intrinsic : nullptr);
  }
  if (auto* call = dyn_cast<CallInst>(&instruction)) {
    if (is_dot(*call)) return widen_dot(builder, machine, *call, [&](Value* operand) { return vector(operand, part); });
    Value* result = PoisonValue::get(type);
    for (unsigned lane = 0; lane < gang.lanes; ++lane) {
      const auto of_lane = [&](Value* operand) {
        return operand == call->getCalledOperand() ? operand
                                                   : builder.CreateExtractElement(vector(operand, part), lane);
      };
      result = builder.CreateInsertElement(result, scalar_copy(instruction, of_lane), lane);
    }
    return result;
  }
  Instruction* copy = instruction.clone();
  for (Use& operand : copy->operands()) {
    const bool stays_scalar = operand.getOperandNo() == 0 && shapes(operand).scalar() && isa<GetElementPtrInst>(copy);
    operand = stays_scalar ? first(operand, part) : vector(operand, part);
  }
  copy->mutateType(type);
  copy->dropPoisonGeneratingAnnotations();
  copy->dropUnknownNonDebugMetadata();
  return insert(copy, instruction.getName());
}

// What depends on the lane alone becomes a constant here, where a shuffle or a guard can still profit by it.
Value* Widening::insert(Instruction* copy, StringRef name) {
  builder.Insert(copy, name);
  Constant* folded = ConstantFoldInstruction(copy, function_.getDataLayout());
  if (!folded) return copy;
  copy->eraseFromParent();
  return folded;
}

Value* Widening::whole(Value* value) {
  Values vectors;
  for (unsigned part = 0; part < gang.parts(); ++part) vectors.push_back(vector(value, part));
  return vectors.size() == 1 ? vectors[0] : concatenateVectors(builder, vectors);
}

Value* Widening::active(unsigned part, unsigned bits) {
  // Some thread is active wherever this is asked, so a mask that all share is set.
  if (!mask || shapes(mask).uniform()) return nullptr;
  Values vectors;
  for (const unsigned other : parts(mask))
    if (((other ^ part) & bits & shapes(mask).parts) == 0) vectors.push_back(vector(mask, other));
  return builder.CreateOr(vectors);
}

Value* Widening::bits(Value* mask) {
  return builder.CreateBitCast(mask, builder.getIntNTy(cast<FixedVectorType>(mask->getType())->getNumElements()));
}

void Widening::enter(BasicBlock* block) {
  builder.SetInsertPoint(block, block->getTerminator() ? block->getTerminator()->getIterator() : block->end());
  mask = nullptr;
  made_.clear();
  history_.clear();
}

BasicBlock* Widening::add_block(const Twine& name) {
  return BasicBlock::Create(builder.getContext(), name, &function_, builder.GetInsertBlock()->getNextNode());
}

Value* Widening::temporary(Type* type) {
  return IRBuilder<>(&function_.front(), function_.front().begin()).CreateAlloca(type);
}

Values Widening::branch(const Conditions& conditions, function_ref<Values()> usual, function_ref<Values()> otherwise) {
  if (conditions.empty()) return usual();
  BasicBlock *join = add_block("join"), *slow = add_block("slow");
  for (Value* condition : conditions) {
    BasicBlock* next = add_block("fast");
    builder.CreateCondBr(condition, next, slow, MDBuilder(builder.getContext()).createLikelyBranchWeights());
    builder.SetInsertPoint(next);
  }
  const auto side = [&, before = history_.size()](function_ref<Values()> build) {
    Values results = build();
    builder.CreateBr(join);
    for (; history_.size() > before; history_.pop_back()) made_.erase(history_.back());
    return std::pair{results, builder.GetInsertBlock()};
  };
  const auto [fast_results, fast_end] = side(usual);
  builder.SetInsertPoint(slow);
  const auto [slow_results, slow_end] = side(otherwise);

  builder.SetInsertPoint(join);
  Values results;
  for (const auto [fast_result, slow_result] : zip_equal(fast_results, slow_results)) {
    PHINode* phi = builder.CreatePHI(fast_result->getType(), 2);
    phi->addIncoming(fast_result, fast_end);
    phi->addIncoming(slow_result, slow_end);
    results.push_back(phi);
  }
  return results;
}

bool in_scratch(const Value* pointer) {
  while (const auto* address = dyn_cast<GetElementPtrInst>(pointer)) pointer = address->getPointerOperand();
  const auto* argument = dyn_cast<Argument>(pointer);
  return argument && argument->getArgNo() == 3;
}

}  // namespace treadle::compiler::cpu
