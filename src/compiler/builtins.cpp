// The builtins of hub.hpp: their names, their attributes, and the operands of native statements.
#include <llvm/IR/InstIterator.h>

#include <algorithm>

#include <treadle/kernel/builtins.hpp>

#include "compiler/hub.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

constexpr StringLiteral prefix = "treadle_";
constexpr StringLiteral names[] = {
#define TREADLE_NAME(name) #name,
    TREADLE_BUILTINS(TREADLE_NAME)
#undef TREADLE_NAME
};

// Passes look a selector up in their tables, and a source may pass any number for it.
void check_selector(const CallInst& call, Builtin called, uint64_t selector) {
  const auto up_to = [&](auto last, const std::string& what) {
    if (selector > static_cast<uint64_t>(last)) fail(call, "there is no such " + what);
  };
  using enum Builtin;
  if (is_contained({thread_id, thread_count, group_id, group_size, group_count, local_id}, called)) up_to(2, "axis");
  if (called == reduce || called == scan) up_to(builtin::Combine::max_f32, "way to combine words");
  if (called == approximate) up_to(builtin::Approximation::sqrt, "approximation");
  if (called == has || called == require) up_to(std::size(feature_names) - 1, "feature");
}

}  // namespace

std::optional<Builtin> builtin_of(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  const auto* function = dyn_cast<Function>(call ? call->getCalledOperand() : &value);
  StringRef name = function ? function->getName() : "";
  if (!name.consume_front(prefix)) return std::nullopt;
  // Native statements have one declaration for each type, told apart after a dot.
  const auto* found = std::ranges::find(names, name.split('.').first);
  if (found == std::end(names)) return std::nullopt;
  return static_cast<Builtin>(found - std::begin(names));
}

bool is_subgroup_operation(Builtin builtin) {
  using enum Builtin;
  return is_contained({shuffle, ballot, reduce, scan, subgroup_barrier}, builtin);
}

bool is_subgroup_operation(const Value& value) {
  const std::optional<Builtin> builtin = builtin_of(value);
  return builtin && is_subgroup_operation(*builtin);
}

bool uses_subgroups(const Function& function) {
  return any_of(instructions(function), [](const Instruction& instruction) {
    using enum Builtin;
    const std::optional<Builtin> builtin = builtin_of(instruction);
    return builtin &&
           (is_subgroup_operation(*builtin) || is_contained({subgroup_size, subgroup_lane, subgroup_id}, *builtin));
  });
}

void set_builtin_attributes(Function& declaration) {
  std::optional<Builtin> builtin = builtin_of(declaration);
  if (!builtin) return;
  declaration.setAttributes({});
  declaration.setDoesNotThrow();
  declaration.setWillReturn();
  using enum Builtin;
  if (is_contained({barrier, agree, subgroup_barrier, group_fence, native}, *builtin)) {
    // Opaque to alias analysis: any narrower claim about memory lets loads and stores cross the call.
    if (builtin != group_fence) declaration.setConvergent();
  } else if (is_subgroup_operation(*builtin) || builtin == require) {
    declaration.setConvergent();
    declaration.setOnlyAccessesInaccessibleMemory();
  } else if (builtin == never) {
    declaration.setOnlyAccessesInaccessibleMemory();
  } else {
    declaration.setDoesNotAccessMemory();
    declaration.setSpeculatable();
    declaration.setNoSync();
  }
}

CallInst* call_builtin(IRBuilderBase& builder, Builtin builtin, Type* result, ArrayRef<Value*> arguments) {
  Module& module = *builder.GetInsertBlock()->getModule();
  SmallVector<Type*> parameters;
  for (Value* argument : arguments) parameters.push_back(argument->getType());
  auto* type = FunctionType::get(result, parameters, false);
  std::string name = (prefix + names[static_cast<size_t>(builtin)]).str();
  Function* declaration = module.getFunction(name);
  if (!declaration || declaration->getFunctionType() != type) {
    declaration = Function::Create(type, Function::ExternalLinkage, name, module);
    set_builtin_attributes(*declaration);
  }
  return builder.CreateCall(declaration, arguments);
}

std::vector<CallInst*> calls_of(Function& function, Builtin builtin) {
  std::vector<CallInst*> calls;
  for (Instruction& instruction : instructions(function))
    if (builtin_of(instruction) == builtin) calls.push_back(cast<CallInst>(&instruction));
  return calls;
}

uint32_t constant_argument(const CallInst& call, unsigned index) {
  const auto* constant = dyn_cast<ConstantInt>(call.getArgOperand(index));
  if (!constant) fail(call, "the selector given to " + call.getCalledOperand()->getName().str() + " is not a constant");
  if (const auto called = builtin_of(call); called && index == 0)
    check_selector(call, *called, constant->getZExtValue());
  return constant->getZExtValue();
}

NativeStatement native_statement(const CallInst& call) {
  NativeStatement statement{call.getFnAttr(native_text).getValueAsString().str(), {}};
  LLVMContext& context = call.getContext();
  for (StringRef rest = call.getFnAttr(native_signature).getValueAsString(); !rest.empty();) {
    auto [operand, after] = rest.split(',');
    unsigned bits = 8 * (operand[2] - '0');
    Type* type = Type::getIntNTy(context, bits);
    if (operand[1] == 'p') type = PointerType::getUnqual(context);
    if (operand[1] == 'f') type = bits == 32 ? Type::getFloatTy(context) : Type::getDoubleTy(context);
    auto count = static_cast<unsigned>(std::stoul(operand.drop_front(3).str()));
    statement.operands.push_back({operand[0] != '>', operand[0] != '<', type, count});
    rest = after;
  }
  return statement;
}

}  // namespace treadle::compiler
