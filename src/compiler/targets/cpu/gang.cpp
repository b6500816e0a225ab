#include "compiler/targets/cpu/gang.hpp"

#include <llvm/IR/InstIterator.h>

#include <treadle/error.hpp>

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

constexpr StringLiteral prefix = "gang.";
constexpr std::array<StringLiteral, 11> names{"lane", "part", "index",    "sweep",    "scratch", "check",
                                              "mask", "any",  "prefetch", "assembly", "leaders"};

FunctionType* type_of(IRBuilderBase& builder, Op op) {
  Type *flag = builder.getInt1Ty(), *word = builder.getInt32Ty();
  switch (op) {
    case Op::part: return FunctionType::get(word, {word}, false);
    case Op::scratch: return FunctionType::get(builder.getPtrTy(), {flag}, false);
    case Op::check: return FunctionType::get(builder.getVoidTy(), {flag, builder.getPtrTy()}, true);
    case Op::mask: return FunctionType::get(builder.getVoidTy(), {flag}, false);
    case Op::any: return FunctionType::get(flag, {flag}, false);
    case Op::prefetch: return FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false);
    case Op::assembly: return FunctionType::get(builder.getVoidTy(), {builder.getPtrTy(), builder.getInt64Ty()}, false);
    case Op::leaders: return FunctionType::get(builder.getVoidTy(), {flag, flag}, false);
    default: return FunctionType::get(word, false);
  }
}

}  // namespace

std::optional<Op> op_of(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  StringRef name = call ? call->getCalledOperand()->getName() : "";
  if (!name.consume_front(prefix)) return std::nullopt;
  return static_cast<Op>(find(names, name) - names.begin());
}

CallInst* call_op(IRBuilderBase& builder, Op op, ArrayRef<Value*> arguments) {
  const std::string name = (prefix + names[static_cast<size_t>(op)]).str();
  FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(name, type_of(builder, op));
  auto* declaration = cast<Function>(callee.getCallee());
  declaration->setDoesNotThrow();
  if (!declaration->getReturnType()->isVoidTy()) {
    declaration->setDoesNotAccessMemory();
    declaration->setWillReturn();
  }
  return builder.CreateCall(callee, arguments);
}

void replace_op(Function& function, Op op, function_ref<Value*(IRBuilderBase&, CallInst&)> make) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (op_of(instruction) != op) continue;
    IRBuilder<> builder(&instruction);
    replace(instruction, make(builder, cast<CallInst>(instruction)));
  }
}

bool is_argument(const Value& value) {
  const auto* load = dyn_cast<LoadInst>(&value);
  if (!load) return false;
  const Value* root = load->getPointerOperand();
  if (const auto* address = dyn_cast<GetElementPtrInst>(root); address && address->hasAllConstantIndices())
    root = address->getPointerOperand();
  return root == load->getFunction()->getArg(0);
}

Value* lane_index(IRBuilderBase& builder, const Gang& gang) {
  if (gang.lanes == 1) return builder.getInt32(0);
  return call_op(builder, Op::lane);
}

Value* part_index(IRBuilderBase& builder, unsigned bits) {
  if (bits == 0) return builder.getInt32(0);
  return call_op(builder, Op::part, {builder.getInt32(bits)});
}

Value* gang_index(IRBuilderBase& builder, const Gang& gang) {
  if (gang.count == 1) return builder.getInt32(0);
  return call_op(builder, Op::index);
}

Value* place_in_gang(IRBuilderBase& builder, const Gang& gang) {
  Value* first = builder.CreateMul(part_index(builder, gang.all_parts()), builder.getInt32(gang.lanes));
  return builder.CreateZExt(builder.CreateAdd(first, lane_index(builder, gang)), builder.getInt64Ty());
}

uint64_t Scratch::take(uint64_t bytes, uint64_t alignment) {
  // Offsets are computed in 32 bits with a sign, and the dynamic workgroup memory needs room too.
  constexpr uint64_t limit = uint64_t{1} << 30;
  const uint64_t offset = alignTo(end_, alignment);
  end_ = offset + bytes;
  if (end_ > limit) throw CompileError("a workgroup's arrays take more than 1 GiB, which is the limit on the CPU");
  return offset;
}

Value* Scratch::address(IRBuilderBase& builder, Value* offset, bool dynamic) {
  return builder.CreatePtrAdd(call_op(builder, Op::scratch, {builder.getInt1(dynamic)}), offset);
}

}  // namespace treadle::compiler::cpu
