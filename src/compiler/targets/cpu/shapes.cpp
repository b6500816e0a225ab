#include "compiler/targets/cpu/shapes.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <bit>

#include "compiler/targets/cpu/schedule.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

unsigned width_of(const Value& value) {
  return value.getType()->isIntegerTy() ? value.getType()->getIntegerBitWidth() : 64;
}

Shape varying(unsigned parts) { return {.varying = true, .proven_bits = 0, .parts = parts}; }
Shape strided(uint64_t stride, unsigned proven_bits) {
  return {.stride = static_cast<int64_t>(stride), .proven_bits = proven_bits};
}
Shape guess(int64_t stride) { return strided(stride, 0); }

Shape join(const Shape& a, const Shape& b) {
  if (a.varying || b.varying || a.stride != b.stride) return varying(a.parts | b.parts);
  return {false, a.stride, std::min(a.proven_bits, b.proven_bits), std::min(a.zeros, b.zeros), a.parts | b.parts};
}

// The second operand, if it is a constant.
std::optional<uint64_t> constant_of(const Instruction& instruction) {
  const auto* constant = instruction.getNumOperands() > 1 ? dyn_cast<ConstantInt>(instruction.getOperand(1)) : nullptr;
  if (!constant || (instruction.isShift() && constant->uge(width_of(instruction)))) return std::nullopt;
  return constant->getZExtValue();
}

// Whether `value` may be the stride of an mdspan, the last of which is nearly always 1.
bool may_be_stride(const Value& value) { return value.getType()->isIntegerTy(64) && is_argument(value); }

}  // namespace

bool is_indivisible(const Instruction& instruction) { return instruction.isAtomic() || instruction.isVolatile(); }

Shapes::Shapes(Function& function, const Gang& gang, Schedule* schedule, Scope scope)
    : gang_(gang), schedule_(schedule), by_gang_(scope == Scope::workgroup ? Shape::by_gang : 0) {
  const ReversePostOrderTraversal<Function*> blocks(&function);
  for (bool changed = true; changed;) {
    changed = false;
    for (const BasicBlock* block : blocks)
      for (const Instruction& instruction : *block) {
        if (instruction.getType()->isVoidTy()) continue;
        const Shape shape = of_instruction(instruction);
        const auto [known, is_new] = shapes_.try_emplace(&instruction, shape);
        const Shape joined = join(known->second, shape);
        changed |= is_new || std::exchange(known->second, joined) != joined;
      }
    if (schedule) changed |= schedule->route([&](const Value& condition) { return (*this)(&condition).uniform(); });
  }
}

Shape Shapes::operator()(const Value* value) const {
  if (const auto* constant = dyn_cast<ConstantInt>(value)) return {.zeros = constant->getValue().countr_zero()};
  return shapes_.lookup(value);
}

bool Shapes::aligned(const Shape& shape) const {
  return shape.proven() && shape.stride >= 0 && std::bit_width<uint64_t>(span(shape)) <= static_cast<int>(shape.zeros);
}

Shape Shapes::of_instruction(const Instruction& instruction) const {
  if (const auto* phi = dyn_cast<PHINode>(&instruction)) return of_phi(*phi);
  if (const auto* load = dyn_cast<LoadInst>(&instruction)) {
    const Shape address = (*this)(load->getPointerOperand());
    if (!is_indivisible(*load)) return address.scalar() ? Shape{.parts = address.parts} : varying(address.parts);
    if (address.uniform()) return {.parts = by_gang_};
  }
  if (is_indivisible(instruction)) return varying(gang_.all_parts());
  if (const auto shape = of_call(instruction)) return *shape;

  unsigned parts = 0;
  bool any_varying = false, any_stride = false, proven = true;
  for (const Value* operand : instruction.operands()) {
    const Shape shape = (*this)(operand);
    parts |= shape.parts;
    any_varying |= shape.varying;
    any_stride |= shape.stride != 0;
    proven &= shape.proven();
  }
  // Only addresses gain from a stride or a guess, so numbers that cannot make one have neither.
  if (any_varying || (!instruction.getType()->isIntOrPtrTy() && (any_stride || !proven))) return varying(parts);
  std::optional<Shape> shape = any_stride ? of_strided(instruction) : strided(0, proven ? 64 : 0);
  if (!shape) return varying(parts);

  const unsigned width = width_of(instruction);
  shape->stride = SignExtend64(shape->stride, width);
  // Reasoning about wrapping needs the lanes to cover under half of the type's range.
  const int64_t largest = maxIntN(width) / gang_.lanes;
  if (shape->stride > largest || shape->stride < -largest) return varying(parts);
  if (shape->proven_bits >= width) shape->proven_bits = 64;
  shape->zeros = std::min(zeros_of(instruction), 64U);
  shape->parts = parts;
  return *shape;
}

Shape Shapes::of_phi(const PHINode& phi) const {
  if (schedule_ && schedule_->step(*phi.getParent()).merges) return varying(gang_.all_parts());
  std::optional<Shape> joined;
  for (const Value* incoming : phi.incoming_values()) {
    if (isa<UndefValue>(incoming) || (isa<Instruction>(incoming) && !shapes_.contains(incoming))) continue;
    joined = joined ? join(*joined, (*this)(incoming)) : (*this)(incoming);
  }
  return joined.value_or(Shape{});
}

std::optional<Shape> Shapes::of_call(const Instruction& call) const {
  const auto argument = [&] { return static_cast<unsigned>(cast<ConstantInt>(call.getOperand(0))->getZExtValue()); };
  if (const auto op = op_of(call)) switch (*op) {
      case Op::lane: return Shape{.stride = 1, .zeros = 64};
      case Op::part: return Shape{.parts = argument()};
      case Op::index: return Shape{.parts = by_gang_};
      default: return Shape{};
    }
  if (const auto builtin = builtin_of(call)) switch (*builtin) {
      // Seen only while the gang is being chosen.
      case Builtin::local_id: return Shape{.stride = argument() == 0 ? 1 : 0, .parts = Shape::by_gang};
      // A kernel with subgroup operations has gangs of one part.
      case Builtin::ballot:
      case Builtin::reduce: return Shape{.parts = by_gang_};
      case Builtin::shuffle: return (*this)(call.getOperand(1)).scalar() ? Shape{.parts = by_gang_} : varying(0);
      case Builtin::scan: return varying(0);
      default: return Shape{};
    }
  return std::nullopt;
}

// The shape of an operation on values that are not varying, at least one of which has a stride.
std::optional<Shape> Shapes::of_strided(const Instruction& instruction) const {
  const Shape a = (*this)(instruction.getOperand(0));
  const Shape b = instruction.getNumOperands() > 1 ? (*this)(instruction.getOperand(1)) : Shape{};
  const unsigned both_bits = std::min(a.proven_bits, b.proven_bits);
  const uint64_t left = a.stride, right = b.stride;
  const auto constant = constant_of(instruction);
  switch (instruction.getOpcode()) {
    case Instruction::Or:
      if (!cast<PossiblyDisjointInst>(instruction).isDisjoint()) return std::nullopt;
      [[fallthrough]];
    case Instruction::GetElementPtr:
    case Instruction::Add: return strided(left + right, both_bits);
    case Instruction::Sub: return strided(left - right, both_bits);
    case Instruction::Xor:
      if (constant == maxUIntN(width_of(instruction))) return strided(-left, a.proven_bits);
      return std::nullopt;
    case Instruction::Mul:
      if (constant) return strided(left * *constant, a.proven_bits);
      if (may_be_stride(*instruction.getOperand(right == 0 ? 1 : 0)) && (left == 0 || right == 0))
        return guess(left + right);
      return std::nullopt;
    case Instruction::Shl:
      if (constant) return strided(left << *constant, a.proven_bits + *constant);
      return std::nullopt;
    case Instruction::Freeze:
    case Instruction::Trunc: return strided(left, a.proven_bits);
    case Instruction::ZExt:
    case Instruction::SExt:
      return strided(left, aligned(a) ? 64 : std::min(a.proven_bits, width_of(*instruction.getOperand(0))));
    case Instruction::Select: {
      const Shape c = (*this)(instruction.getOperand(2));
      if (b.stride == c.stride) return strided(right, a.proven() ? std::min(b.proven_bits, c.proven_bits) : 0);
      // As at the edge of an image, the arm with no stride is taken to be the exception.
      if (b.stride == 0 || c.stride == 0) return guess(b.stride + c.stride);
      return std::nullopt;
    }
    default:
      if (left != 0 && right != 0) return std::nullopt;
      if (isa<MinMaxIntrinsic>(instruction)) return guess(left + right);
      if (const auto* compare = dyn_cast<ICmpInst>(&instruction); compare && compare->isRelational()) return guess(0);
      return right == 0 ? of_monotonic(instruction, a) : std::nullopt;
  }
}

// The shape of a quotient or a remainder. Unless a part straddles a multiple of the divisor, the quotient is the same
// in all of its lanes and the remainder keeps the stride.
std::optional<Shape> Shapes::of_monotonic(const Instruction& instruction, const Shape& dividend) const {
  const auto constant = constant_of(instruction);
  const auto divided = [&](int64_t stride, std::optional<uint64_t> divisor, bool can_prove) -> std::optional<Shape> {
    if (!divisor) return guess(stride);
    if (*divisor <= static_cast<uint64_t>(std::abs(span(dividend)))) return std::nullopt;
    const bool proven = can_prove && aligned(dividend) && *divisor % std::bit_ceil<uint64_t>(span(dividend) + 1) == 0;
    return strided(stride, proven ? 64 : 0);
  };
  switch (instruction.getOpcode()) {
    case Instruction::UDiv: return divided(0, constant, true);
    case Instruction::SDiv: return divided(0, constant, false);
    case Instruction::URem: return divided(dividend.stride, constant, true);
    case Instruction::SRem: return divided(dividend.stride, constant, false);
    case Instruction::LShr:
    case Instruction::AShr:
      if (!constant) return std::nullopt;
      if (std::countr_zero<uint64_t>(dividend.stride) < static_cast<int>(*constant))
        return divided(0, uint64_t{1} << *constant, true);
      return strided(dividend.stride >> *constant, aligned(dividend) ? 64 : 0);
    case Instruction::And: {
      if (!constant) return std::nullopt;
      const uint64_t lane_bits = std::bit_ceil<uint64_t>(std::abs(span(dividend)) + 1) - 1;
      const uint64_t moving_bits = lane_bits & -(dividend.stride & -dividend.stride);
      if (aligned(dividend) && (*constant & moving_bits) == 0) return strided(0, 64);
      if (aligned(dividend) && (*constant & moving_bits) == moving_bits) return strided(dividend.stride, 64);
      if (!isMask_64(*constant) || *constant < lane_bits) return std::nullopt;
      return strided(dividend.stride, std::min<unsigned>(dividend.proven_bits, std::bit_width(*constant)));
    }
    default: return std::nullopt;
  }
}

unsigned Shapes::zeros_of(const Instruction& instruction) const {
  const auto zeros = [&](unsigned operand) { return (*this)(instruction.getOperand(operand)).zeros; };
  const auto shift = static_cast<unsigned>(constant_of(instruction).value_or(0));
  switch (instruction.getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Or:
    case Instruction::URem: return std::min(zeros(0), zeros(1));
    case Instruction::Mul: return zeros(0) + zeros(1);
    case Instruction::And: return std::max(zeros(0), zeros(1));
    case Instruction::Shl: return zeros(0) + shift;
    case Instruction::LShr: return constant_of(instruction) && zeros(0) > shift ? zeros(0) - shift : 0;
    case Instruction::Freeze:
    case Instruction::Trunc:
    case Instruction::ZExt:
    case Instruction::SExt: return zeros(0);
    default: return 0;
  }
}

}  // namespace treadle::compiler::cpu
