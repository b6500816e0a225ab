#include "compiler/targets/cpu/dots.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsX86.h>

#include "compiler/targets/cpu/gang.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

constexpr StringLiteral dot_name = "cpu.dot";

// The words of the narrowest vector that the instructions take.
constexpr unsigned least_lanes = 4;

// Arithmetic on vectors of 4, 8 or 16 words.
struct Dots {
  IRBuilderBase& builder;
  const Machine& machine;
  FixedVectorType* words;

  Value* as(Value* value, unsigned bits) const {
    return builder.CreateBitCast(value,
                                 FixedVectorType::get(builder.getIntNTy(bits), words->getNumElements() * 32 / bits));
  }

  Value* instruction(std::array<Intrinsic::ID, 3> by_width, ArrayRef<Value*> operands) const {
    return builder.CreateIntrinsic(words, by_width[Log2_32(words->getNumElements() / least_lanes)], operands);
  }

  Value* halves(Value* a, Value* b, Value* sum) const {
    using namespace Intrinsic;
    if (machine.features.has(Feature::x86_64))
      return builder.CreateAdd(
          sum, instruction({x86_sse2_pmadd_wd, x86_avx2_pmadd_wd, x86_avx512_pmaddw_d_512}, {as(a, 16), as(b, 16)}));
    for (const unsigned shift : {16, 0}) {
      const auto half = [&](Value* word) { return builder.CreateAShr(builder.CreateShl(word, shift), 16); };
      Value* left = half(a);
      sum = builder.CreateAdd(sum, builder.CreateMul(left, half(b)));
    }
    return sum;
  }

  // The even bytes and then the odd ones, as halves. Multiplying them as bytes, with pmaddubsw, would saturate.
  Value* bytes_as_halves(Value* a, bool a_signed, Value* b, bool b_signed, Value* sum) const {
    for (const unsigned shift : {8, 0}) {
      const auto widened = [&](Value* word, bool is_signed) {
        Value* high = builder.CreateShl(as(word, 16), shift);
        return as(is_signed ? builder.CreateAShr(high, 8) : builder.CreateLShr(high, 8), 32);
      };
      Value* left = widened(a, a_signed);
      sum = halves(left, widened(b, b_signed), sum);
    }
    return sum;
  }

  Value* unsigned_by_signed(Value* a, Value* b, Value* sum) const {
    using namespace Intrinsic;
    return instruction({x86_avx512_vpdpbusd_128, x86_avx512_vpdpbusd_256, x86_avx512_vpdpbusd_512},
                       {sum, as(a, 8), as(b, 8)});
  }

  // Flipping a byte's top bit adds 0x80 to it as the other kind of byte, and a second product takes that away again.
  Value* bytes(Value* a, bool a_signed, Value* b, bool b_signed, Value* sum) const {
    if (!machine.dots_bytes()) return bytes_as_halves(a, a_signed, b, b_signed, sum);
    if (a_signed != b_signed) return a_signed ? unsigned_by_signed(b, a, sum) : unsigned_by_signed(a, b, sum);
    Value* tops = ConstantInt::get(words, 0x80808080);
    Value* flipped = bytes(builder.CreateXor(a, tops), !a_signed, b, b_signed, sum);
    return builder.CreateSub(flipped, bytes(tops, !a_signed, b, b_signed, Constant::getNullValue(words)));
  }
};

}  // namespace

Value* call_dot(IRBuilderBase& builder, Value* a, Packing a_holds, Value* b, Packing b_holds, Value* sum) {
  Type* word = builder.getInt32Ty();
  FunctionCallee callee =
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(dot_name, word, word, word, word, word, word);
  auto* declaration = cast<Function>(callee.getCallee());
  declaration->setDoesNotThrow();
  declaration->setDoesNotAccessMemory();
  declaration->setWillReturn();
  declaration->setSpeculatable();
  const auto number = [&](Packing packing) { return builder.getInt32(static_cast<uint32_t>(packing)); };
  return builder.CreateCall(callee, {a, b, sum, number(a_holds), number(b_holds)});
}

bool is_dot(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  return call && call->getCalledOperand()->getName() == dot_name;
}

Value* widen_dot(IRBuilderBase& builder, const Machine& machine, CallInst& call, function_ref<Value*(Value*)> vector) {
  std::array<Value*, 3> operands{vector(call.getArgOperand(0)), vector(call.getArgOperand(1)),
                                 vector(call.getArgOperand(2))};
  const unsigned lanes = cast<FixedVectorType>(operands[0]->getType())->getNumElements();
  if (lanes < least_lanes)
    for (Value*& operand : operands)
      operand = builder.CreateShuffleVector(operand, createReplicatedMask(least_lanes / lanes, lanes));
  const auto [a, b, sum] = operands;
  const auto holds = [&](unsigned side, Packing packing) {
    return static_cast<Packing>(constant_argument(call, 3 + side)) == packing;
  };
  const Dots dots{builder, machine, cast<FixedVectorType>(sum->getType())};
  Value* result = holds(0, Packing::signed_halves)
                      ? dots.halves(a, b, sum)
                      : dots.bytes(a, holds(0, Packing::signed_bytes), b, holds(1, Packing::signed_bytes), sum);
  if (lanes >= least_lanes) return result;
  return builder.CreateShuffleVector(result, createStrideMask(0, least_lanes / lanes, lanes));
}

void lower_scalar_dots(Function& function, const Machine& machine) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (!is_dot(instruction)) continue;
    IRBuilder<> builder(&instruction);
    Value* vector = widen_dot(builder, machine, cast<CallInst>(instruction),
                              [&](Value* operand) { return builder.CreateVectorSplat(least_lanes, operand); });
    replace(instruction, builder.CreateExtractElement(vector, uint64_t{0}));
  }
}

bool has_byte_dots(Function& kernel) { return !calls_of(kernel, Builtin::dot4).empty(); }

}  // namespace treadle::compiler::cpu
