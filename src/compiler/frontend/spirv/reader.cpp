// The values of a shader, and the way from each instruction to its family.
#include "compiler/frontend/spirv/reader.hpp"

#include <fmt/format.h>
#include <spirv-tools/libspirv.h>

#include "compiler/limits.hpp"

namespace treadle::compiler::spirv {

Reader::Reader(const Binary& binary, llvm::Module& module)
    : binary(binary),
      module(module),
      types(binary, module.getContext()),
      builder(module.getContext()),
      debug_(module) {}

void Reader::move_to(const Position& next) {
  if (binary.library_files.contains(next.file)) return;
  position = next;
  llvm::DISubprogram* kernel = builder.GetInsertBlock()->getParent()->getSubprogram();
  if (!kernel) return;
  llvm::DIScope* scope = debug_.createLexicalBlockFile(kernel, debug_.createFile(binary.line(next).file, ""));
  builder.SetCurrentDebugLocation(llvm::DILocation::get(module.getContext(), next.line, next.column, scope));
}

void Reader::translate(const Instruction& in) {
  move_to(in.position);
  builder.setFastMathFlags({});
  builder.getFastMathFlags().setAllowContract(!binary.decoration(in.result, Decoration::NoContraction));
  if (std::optional<Missing> missing = in.type ? types[in.type].missing : std::nullopt) {
    // The variable's own complaint has its name.
    if (in.op == Op::OpLoad) (*this)[in[0]];
    throw Missing(*missing);
  }
  for (auto family : {read_memory, read_texels, read_arithmetic, read_composite, read_conversion, read_constant,
                      read_variable, read_geometry, read_standard, read_synchronization, read_subgroup})
    if (Result result = family(*this, in))
      return in.type ? define(in.result, types[in.type], std::move(*result)) : void();
  std::string name = std::string("Op") + spvOpcodeString(static_cast<uint32_t>(in.op));
  if (in.op == Op::OpExtInst) name = fmt::format("instruction {} of {}", in[1], binary.line({in[0]}).file);
  throw Missing{"a further instruction", name};
}

void Reader::define(Id id, const Type& type, Operand value) {
  work_ += 1 + value.scalars.size();
  if (work_ > max_instructions)
    throw Invalid(fmt::format("the kernel has more than {} instructions once every call is inlined", max_instructions));
  size_t index = 0;
  for_each_scalar(type, [&](const Type& part, uint64_t) {
    Value** held = index < value.scalars.size() ? &value.scalars[index] : nullptr;
    ++index;
    if (held && part.dtype == DType::f16 && (*held)->getType()->isFloatingPointTy()) *held = narrow(*held);
    if (!held || (*held)->getType() != part.held) throw Invalid("an instruction's result does not have its type");
  });
  if (index != value.scalars.size() && type.kind != Type::Kind::pointer)
    throw Invalid("an instruction's result is too long");
  // A pointer that was kept in a variable may lead to any memory.
  if (type.is_pointer() && !value.pointee.type) value.pointee = {type.element, {}, Pointee::Memory::plain};
  value.type = &type;
  (prologue_ == nullptr     ? constants_
   : declared_.contains(id) ? variables_
                            : frames_.back().second)[id] = std::move(value);
}

const Operand& Reader::operator[](Id id) {
  for (Values* values : {frames_.empty() ? &constants_ : &frames_.back().second, &constants_, &variables_})
    if (auto found = values->find(id); found != values->end()) return found->second;
  auto declared = declared_.find(id);
  if (declared == declared_.end() || !prologue_) throw Invalid(fmt::format("%{} has no value here", id));

  llvm::IRBuilderBase::InsertPointGuard place(builder);
  llvm::IRBuilderBase::FastMathFlagGuard flags(builder);
  builder.SetInsertPoint(prologue_);
  Instruction variable = *declared->second;
  // What is wrong with it is reported where it is used.
  variable.position = position;
  translate(variable);
  prologue_ = builder.GetInsertBlock();
  return variables_.at(id);
}

Scalars Reader::numbers(Id id) {
  const Operand& operand = (*this)[id];
  if (operand.type->dtype != DType::f16) return operand.scalars;
  return each([&](Value* bits) { return widen(bits); }, operand.scalars);
}

Value* Reader::scalar(Id id) {
  const Operand& operand = (*this)[id];
  if (operand.type->kind != Type::Kind::scalar) throw Invalid(fmt::format("%{} is not a scalar", id));
  return operand.scalars[0];
}

uint64_t Reader::constant(Id id) {
  auto* number = llvm::dyn_cast<llvm::ConstantInt>(scalar(id));
  if (!number) throw Invalid(fmt::format("%{} is not an integer constant", id));
  return number->getZExtValue();
}

const Operand& Reader::pointer(Id id) {
  const Operand& operand = (*this)[id];
  if (!operand.pointee.type || operand.scalars.size() != pointer_parts)
    throw Invalid(fmt::format("%{} does not point to one known place", id));
  return operand;
}

Value* Reader::widen(Value* bits) {
  if (llvm::isa<llvm::Constant>(bits))
    return builder.CreateFPExt(builder.CreateBitCast(bits, builder.getHalfTy()), builder.getFloatTy());
  return call_builtin(builder, Builtin::f16_to_f32, builder.getFloatTy(), bits);
}

Value* Reader::narrow(Value* number) {
  if (llvm::isa<llvm::Constant>(number))
    return builder.CreateBitCast(builder.CreateFPTrunc(number, builder.getHalfTy()), builder.getInt16Ty());
  return library("to_f16", number);
}

Value* Reader::library(std::string_view name, llvm::ArrayRef<Value*> arguments) {
  llvm::Type* type = arguments[0]->getType();
  llvm::Function* function = module.getFunction(
      fmt::format("shader_{}_{}{}", name, type->isIntegerTy() ? 'u' : 'f', type->getScalarSizeInBits()));
  if (!function ||
      !llvm::equal(function->getFunctionType()->params(), llvm::map_range(arguments, std::mem_fn(&Value::getType))))
    throw Invalid(fmt::format("'{}' does not take operands of these types", name));
  return builder.CreateCall(function, arguments);
}

Value* Reader::query(Builtin builtin, llvm::ArrayRef<Value*> arguments) {
  return call_builtin(builder, builtin, builder.getInt32Ty(), arguments);
}

llvm::AllocaInst* Reader::allocate(llvm::Type* type, const std::string& name) {
  llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type, nullptr, name);
}

}  // namespace treadle::compiler::spirv
