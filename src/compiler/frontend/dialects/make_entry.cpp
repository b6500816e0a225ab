// From a kernel's parameters as its language has them to the argument block, and back.
#include <clang/AST/Attr.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/frontend/ast.hpp"
#include "compiler/frontend/dialects/dialects.hpp"
#include "compiler/frontend/dialects/layout.hpp"
#include "compiler/frontend/dialects/variables.hpp"
#include "compiler/frontend/interface.hpp"
#include "compiler/hub.hpp"

namespace treadle::compiler::dialects {

using namespace llvm;

namespace {

// A constant larger than this is passed as a buffer, to leave room in the block for the rest.
constexpr int64_t max_constant_bytes = 1024;

// As the runtime rounds `KernelInfo::shared_sizes`.
constexpr uint32_t shared_alignment = 128;

// Where one of the kernel's own parameters comes from.
struct Origin {
  enum class Kind : uint8_t { block, shared, query } kind = Kind::block;
  // As the kernel lays it out. A reference to a buffer is a pointer.
  TypeInfo written;
  // Its index in `KernelInfo::parameters`, or the function that a query calls.
  size_t index = 0;
  std::string function;
};

bool fits_by_value(const clang::ASTContext& ast, clang::QualType type) {
  return !type->isArrayType() && !type->isIncompleteType() &&
         ast.getTypeSizeInChars(type).getQuantity() <= max_constant_bytes;
}

Origin add_argument(const clang::FunctionDecl& kernel, const clang::ParmVarDecl& parameter, KernelInfo& info) {
  const clang::ASTContext& ast = kernel.getASTContext();
  clang::QualType type = parameter.getType(), target = type->getPointeeType();
  std::string name = parameter_name(kernel, parameter);
  Origin origin{.index = info.parameters.size()};
  if (!target.isNull() &&
      (target.getAddressSpace() == clang::LangAS::opencl_local || is_marked(parameter, "treadle.shared"))) {
    place_parameter(ast, parameter.getLocation(), info, name, scalar_type(DType::u32));
    if (!info.parameters.empty()) info.shared_sizes.push_back(info.parameters.back().offset);
    return {.kind = Origin::Kind::shared, .index = origin.index};
  }
  if (type->isReferenceType())
    type = is_marked(parameter, "treadle.constant") && fits_by_value(ast, target) ? target : ast.getPointerType(target);
  origin.written = reflect_pointers(ast, type, name, parameter.getLocation());
  for (const auto* attribute : parameter.specific_attrs<clang::AnnotateAttr>())
    if (StringRef function = attribute->getAnnotation(); function.consume_front("treadle.query:"))
      return {.kind = Origin::Kind::query, .written = origin.written, .function = function.str()};
  place_parameter(ast, parameter.getLocation(), info, name, for_host(origin.written));
  return origin;
}

// Metal's bindings, where each parameter is a buffer with an index or else a value.
void add_slots(const clang::FunctionDecl& kernel, const std::vector<Origin>& origins, KernelInfo& info) {
  std::vector<Slot> slots;
  for (auto [parameter, origin] : zip(kernel.parameters(), origins)) {
    std::vector<int64_t> index = marked_values(*parameter, "treadle.slot");
    if (index.empty()) continue;
    bool is_buffer = origin.written.kind == TypeInfo::Kind::span;
    slots.push_back({.parameter = static_cast<uint32_t>(origin.index),
                     .kind = is_buffer ? Slot::Kind::storage : Slot::Kind::push_constant,
                     .binding = is_buffer ? static_cast<uint32_t>(index[0]) : 0});
  }
  if (slots.size() == info.parameters.size()) info.slots = std::move(slots);
}

AllocaInst* add_local(IRBuilderBase& builder, const TypeInfo& type) {
  // The convention may load a whole register.
  AllocaInst* local = builder.CreateAlloca(ArrayType::get(builder.getInt8Ty(), alignTo(type.size, 8)));
  local->setAlignment(Align(type.alignment));
  return local;
}

Value* answer_query(IRBuilderBase& builder, const Origin& origin) {
  const TypeInfo* number = &origin.written;
  uint32_t lanes = 1;
  for (; !number->members.empty(); number = &number->members[0]) lanes = std::clamp(number->count, 1U, 3U);
  Value* local = add_local(builder, origin.written);
  FunctionCallee query = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      origin.function, builder.getInt32Ty(), builder.getInt32Ty());
  Type* type = builder.getIntNTy(8 * number->size);
  for (uint32_t axis = 0; axis < lanes; ++axis)
    builder.CreateStore(builder.CreateZExtOrTrunc(builder.CreateCall(query, builder.getInt32(axis)), type),
                        builder.CreateConstGEP1_32(type, local, axis));
  return local;
}

// Each pointer to workgroup memory starts where those before it end.
Value* shared_pointer(IRBuilderBase& builder, const KernelInfo& info, const TypeInfo& parameter) {
  Value* start = builder.getInt32(0);
  for (uint32_t offset : info.shared_sizes) {
    if (offset == parameter.offset) break;
    Value* end = builder.CreateAdd(start, load_argument(builder, builder.getInt32Ty(), offset));
    start = builder.CreateAnd(builder.CreateAdd(end, builder.getInt32(shared_alignment - 1)), -shared_alignment);
  }
  Value* memory = builder.GetInsertBlock()->getModule()->getOrInsertGlobal(dynamic_shared_name,
                                                                           ArrayType::get(builder.getInt8Ty(), 0));
  return builder.CreatePtrAdd(memory, builder.CreateZExt(start, builder.getInt64Ty()));
}

Value* address_of(IRBuilderBase& builder, const Entry& entry, const Origin& origin, Passing passing) {
  if (origin.kind == Origin::Kind::query) return answer_query(builder, origin);
  const TypeInfo& parameter = entry.info.parameters[origin.index];
  if (origin.kind == Origin::Kind::shared) {
    Value* pointer = shared_pointer(builder, entry.info, parameter);
    if (passing.by_reference) return pointer;
    Value* local = builder.CreateAlloca(pointer->getType());
    builder.CreateStore(pointer, local);
    return local;
  }
  if (!holds_spans(parameter)) return parameter_address(builder, entry, parameter, passing);
  if (passing.by_reference && parameter.kind == TypeInfo::Kind::span) return buffer_root(entry, parameter.offset);
  Value* local = add_local(builder, origin.written);
  unpack(builder, entry, parameter, parameter.offset, origin.written, local);
  return local;
}

}  // namespace

Entry make_entry(clang::CodeGenerator& generator, const clang::FunctionDecl& kernel, std::string name,
                 Pending& pending) {
  const clang::ASTContext& ast = kernel.getASTContext();
  Entry entry = begin_entry(kernel, std::move(name));
  std::vector<int64_t> bounds = marked_values(kernel, "treadle.bound");
  if (!bounds.empty()) pending.bound = bounds[0];
  if (bounds.size() > 1) entry.resident_groups = bounds[1];

  std::vector<Origin> origins;
  for (const clang::ParmVarDecl* parameter : kernel.parameters())
    origins.push_back(add_argument(kernel, *parameter, entry.info));
  add_slots(kernel, origins, entry.info);
  for (const clang::VarDecl* variable : variables_for_host(kernel)) {
    clang::QualType type = variable->getType();
    bool constant = variable->hasAttr<clang::CUDAConstantAttr>();
    if (!constant || !fits_by_value(ast, type))
      type = ast.getPointerType(
          ast.getBaseElementType(type).withFastQualifiers(constant ? unsigned{clang::Qualifiers::Const} : 0));
    TypeInfo layout = reflect_pointers(ast, type, variable->getNameAsString(), variable->getLocation());
    if (!variable->getType()->isPointerType() && (layout.kind == TypeInfo::Kind::span || !holds_spans(layout)))
      place_parameter(ast, variable->getLocation(), entry.info, variable->getNameAsString(), for_host(layout));
    else
      report(ast, variable->getLocation(),
             "a variable that the host sets cannot hold a pointer; pass it as an argument");
    pending.variables.push_back(generator.GetMangledName(clang::GlobalDecl(variable)).str());
  }
  if (ast.getDiagnostics().hasErrorOccurred()) return entry;
  build_entry(generator, kernel, entry, [&](IRBuilderBase& builder, size_t parameter, Passing passing) {
    return address_of(builder, entry, origins[parameter], passing);
  });
  return entry;
}

void bind_variables(const Entry& entry, const Pending& pending) {
  Function& function = *entry.function;
  for (auto [symbol, parameter] :
       zip(pending.variables, ArrayRef(entry.info.parameters).take_back(pending.variables.size()))) {
    GlobalVariable* variable = function.getParent()->getNamedGlobal(symbol);
    if (!variable) continue;
    convertUsersOfConstantsToInstructions(variable, &function);
    IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().begin());
    Value* address = holds_spans(parameter) ? buffer_root(entry, parameter.offset)
                                            : parameter_address(builder, entry, parameter, {.by_reference = true});
    variable->replaceUsesWithIf(address, [&](Use& use) {
      auto* user = dyn_cast<Instruction>(use.getUser());
      return user && user->getFunction() == &function;
    });
  }
}

}  // namespace treadle::compiler::dialects
