#include <clang/AST/GlobalDecl.h>
#include <clang/CodeGen/CGFunctionInfo.h>
#include <clang/CodeGen/CodeGenABITypes.h>
#include <clang/CodeGen/ModuleBuilder.h>

#include "compiler/frontend/ast.hpp"
#include "compiler/frontend/interface.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;
using clang::CodeGen::ABIArgInfo;

namespace {

// A copy of a parameter, with a root in place of each span's address.
Value* copy_parameter(IRBuilderBase& builder, const KernelInfo& info, const TypeInfo& parameter, Value* source,
                      bool in_registers) {
  // The host's convention may load a whole register from a struct that is shorter.
  Type* type = in_registers ? ArrayType::get(builder.getInt8Ty(), alignTo(parameter.size, 8))
                            : parameter_type(builder.getContext(), parameter);
  AllocaInst* copy = builder.CreateAlloca(type, nullptr, parameter.name);
  copy->setAlignment(Align(parameter.alignment));
  builder.CreateMemCpy(copy, copy->getAlign(), source, copy->getAlign(), parameter.size);
  for (auto [index, buffer] : enumerate(info.buffers))
    if (buffer.offset - parameter.offset < parameter.size)
      builder.CreateStore(builder.GetInsertBlock()->getParent()->getArg(first_buffer_parameter + index),
                          builder.CreatePtrAdd(copy, builder.getInt64(buffer.offset - parameter.offset)));
  return copy;
}

// Appends the values that the host's convention passes for the parameter at `address`.
void load_pieces(IRBuilder<>& builder, const ABIArgInfo& passing, Value* address, Align alignment,
                 std::vector<Value*>& arguments) {
  auto load = [&](Type* type, uint64_t offset) {
    offset += passing.getDirectOffset();
    Type* stored = type->isIntegerTy(1) ? builder.getInt8Ty() : type;
    Value* value = builder.CreateAlignedLoad(stored, builder.CreatePtrAdd(address, builder.getInt64(offset)),
                                             commonAlignment(alignment, offset));
    arguments.push_back(builder.CreateTrunc(value, type));
  };
  auto* pieces = dyn_cast<StructType>(passing.getCoerceToType());
  if (!pieces || !passing.getCanBeFlattened()) return load(passing.getCoerceToType(), 0);
  const StructLayout* layout = builder.GetInsertBlock()->getDataLayout().getStructLayout(pieces);
  for (auto [index, piece] : enumerate(pieces->elements())) load(piece, layout->getElementOffset(index));
}

}  // namespace

Value* parameter_address(IRBuilderBase& builder, const Entry& entry, const TypeInfo& parameter, Passing passing) {
  Value* address = builder.CreatePtrAdd(entry.function->getArg(0), builder.getInt64(parameter.offset));
  if (entry.checked && !holds_spans(parameter))
    if (Value* root = argument_root(*entry.function->getParent(), parameter)) address = root;
  if (passing.by_reference && !holds_spans(parameter)) return address;
  return copy_parameter(builder, entry.info, parameter, address, passing.in_registers);
}

void build_entry(clang::CodeGenerator& generator, const clang::FunctionDecl& kernel, Entry& entry,
                 AddressOf address_of) {
  auto* callee = cast<Function>(generator.GetAddrOfGlobal(clang::GlobalDecl(&kernel), false));
  auto type = kernel.getType()->getCanonicalTypeUnqualified().castAs<clang::FunctionProtoType>();
  const auto& convention = clang::CodeGen::arrangeFreeFunctionType(generator.CGM(), type);

  entry.function = declare_entry(*callee->getParent(), entry.info);
  IRBuilder<> builder(BasicBlock::Create(callee->getContext(), "entry", entry.function));
  std::vector<Value*> arguments;
  for (auto [index, passed] : enumerate(convention.arguments())) {
    if (passed.info.isIgnore()) continue;
    bool by_reference = clang::QualType(passed.type)->isReferenceType();
    bool in_registers = !by_reference && !passed.info.isIndirect();
    Value* address = address_of(builder, index, {by_reference, in_registers});
    if (in_registers)
      load_pieces(builder, passed.info, address, cast<AllocaInst>(address)->getAlign(), arguments);
    else
      arguments.push_back(address);
  }
  builder.CreateCall(callee, arguments)->setAttributes(callee->getAttributes());
  builder.CreateRetVoid();
}

}  // namespace treadle::compiler
