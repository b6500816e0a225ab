#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>

#include <bit>

#include "bundle/abi.hpp"
#include "compiler/frontend/ast.hpp"
#include "compiler/frontend/interface.hpp"
#include "compiler/limits.hpp"

namespace treadle::compiler {

using namespace clang;
using Kind = TypeInfo::Kind;
// Clang has a TypeInfo of its own.
using Layout = treadle::TypeInfo;

namespace {

std::optional<DType> dtype_of(const ASTContext& ast, QualType type) {
  if (const auto* record = type->getAsCXXRecordDecl()) {
    std::string name = record->getQualifiedNameAsString();
    if (name == "treadle::f16") return DType::f16;
    if (name == "treadle::bf16") return DType::bf16;
    return std::nullopt;
  }
  if (type->isHalfType() || type->isFloat16Type()) return DType::f16;
  if (type->isBooleanType()) return DType::boolean;
  if (type->isSpecificBuiltinType(BuiltinType::Float)) return DType::f32;
  if (type->isSpecificBuiltinType(BuiltinType::Double)) return DType::f64;
  if (!type->isIntegralOrEnumerationType() || type->isBitIntType() || ast.getTypeSize(type) > 64) return std::nullopt;
  constexpr DType integers[][2] = {
      {DType::u8, DType::i8}, {DType::u16, DType::i16}, {DType::u32, DType::i32}, {DType::u64, DType::i64}};
  return integers[std::countr_zero(ast.getTypeSize(type) / 8)][type->isSignedIntegerOrEnumerationType()];
}

Layout bytes(uint32_t count) {
  return {.kind = Kind::array, .size = count, .count = count, .members = {{.spelling = "unsigned char", .size = 1}}};
}

class Reflector {
 public:
  explicit Reflector(const ASTContext& ast, bool pointers = false) : ast_(ast), pointers_(pointers) {}

  // `path` and `where` are for errors.
  Layout describe(QualType written, const std::string& path, SourceLocation where) {
    QualType type = written.getCanonicalType().getUnqualifiedType();
    if (type->isIncompleteType()) return refuse(where, path, "has an incomplete type");
    if (parts_ > max_type_parts) return {};
    if (++parts_ > max_type_parts || depth_ == max_nesting || ast_.getTypeSizeInChars(type).getQuantity() > INT32_MAX) {
      parts_ = SIZE_MAX;
      return refuse(where, path.substr(0, path.find('.')),
                    fmt::format("has a type of 2 GiB or more, with over {} members in all, or nested over {} deep",
                                max_type_parts, max_nesting));
    }
    ++depth_;
    Layout layout = shape(type, path, where);
    --depth_;
    layout.spelling = written.getCanonicalType().getAsString(ast_.getPrintingPolicy());
    layout.size = ast_.getTypeSizeInChars(type).getQuantity();
    layout.alignment = ast_.getTypeAlignInChars(type).getQuantity();
    return layout;
  }

 private:
  Layout shape(QualType type, const std::string& path, SourceLocation where) {
    if (auto dtype = dtype_of(ast_, type)) return {.dtype = *dtype};
    if (const auto* array = ast_.getAsConstantArrayType(type))
      return array_of(array->getElementType(), array->getZExtSize(), path, where);
    if (const auto* complex = type->getAs<ComplexType>()) return array_of(complex->getElementType(), 2, path, where);
    if (const auto* arguments = instance_of(type, "std::array"))
      return array_of((*arguments)[0].getAsType(), (*arguments)[1].getAsIntegral().getZExtValue(), path, where);
    if (const auto* arguments = instance_of(type, "std::span")) return buffer_of(Kind::span, *arguments, path, where);
    if (const auto* arguments = instance_of(type, "treadle::mdspan"))
      return buffer_of(Kind::mdspan, *arguments, path, where);
    if (const auto* vector = type->getAs<VectorType>())
      return array_of(vector->getElementType(), vector->getNumElements(), path, where);
    if (const auto* atomic = type->getAs<AtomicType>()) return describe(atomic->getValueType(), path, where);
    if (const auto* record = type->getAsRecordDecl()) return record_of(*record, path, where);
    if (pointers_ && type->isPointerType()) return buffer_at(type->getPointeeType(), path, where);
    if (in_buffer_ && type->isPointerType())
      return refuse(where, path, "is a pointer inside a buffer, which means nothing on a device; use an index");
    if (type->isImageType() || type->isSamplerT())
      return refuse(where, path, "is an image or a sampler, which Treadle does not have; use a buffer");
    if (type->isPointerType() || type->isReferenceType() || type->isMemberPointerType())
      return refuse(where, path, "is a raw pointer or a reference, which means nothing on a device; use std::span");
    return refuse(where, path, "has the type '" + type.getAsString() + "', which not every device can hold");
  }

  Layout array_of(QualType element, uint64_t count, const std::string& path, SourceLocation where) {
    if (count == 0) return {.kind = Kind::record};
    Layout layout = describe(element, path, where);
    if (layout.kind == Kind::span && layout.count)
      return refuse(where, path, "is an array of spans of fixed extent; use std::span<T>");
    return {.kind = Kind::array, .count = static_cast<uint32_t>(count), .members = {std::move(layout)}};
  }

  Layout buffer_of(Kind kind, const TemplateArgumentList& arguments, const std::string& path, SourceLocation where) {
    Layout element = describe(arguments[0].getAsType(), path + "[]", where);
    if (holds_spans(element)) return refuse(where, path, "is a buffer of spans; pass a std::array of spans");
    llvm::APSInt count = arguments[1].getAsIntegral();
    if (!count.isAllOnes() && (count.isZero() || count.getActiveBits() > 32))
      return refuse(where, path, "has a fixed extent that is zero or does not fit in 32 bits");
    return {.kind = kind,
            .count = count.isAllOnes() ? 0 : static_cast<uint32_t>(count.getZExtValue()),
            .members = {std::move(element)}};
  }

  Layout buffer_at(QualType target, const std::string& path, SourceLocation where) {
    Qualifiers qualifiers;
    QualType element = ast_.getUnqualifiedArrayType(target, qualifiers);
    Reflector inside(ast_);
    inside.in_buffer_ = true;
    Layout span = span_type(inside.describe(element->isVoidType() ? ast_.UnsignedCharTy : element, path + "[]", where),
                            !qualifiers.hasConst() && qualifiers.getAddressSpace() != LangAS::opencl_constant);
    span.untyped = element->isVoidType();
    return span;
  }

  Layout record_of(const RecordDecl& record, const std::string& path, SourceLocation where) {
    // Null in OpenCL C.
    const auto* cpp = dyn_cast<CXXRecordDecl>(&record);
    if (cpp && !cpp->isTriviallyCopyable() && !(cpp->hasTrivialCopyConstructor() && cpp->hasTrivialDestructor()))
      return refuse(where, path,
                    "has a type that cannot be copied as bytes; kernels take spans, scalars and structs of those");
    const ASTRecordLayout& placement = ast_.getASTRecordLayout(&record);
    Layout layout{.kind = Kind::record};
    for (const CXXBaseSpecifier& base :
         cpp ? ArrayRef(cpp->bases_begin(), cpp->bases_end()) : ArrayRef<CXXBaseSpecifier>())
      for (Layout& member : describe(base.getType(), path, where).members) {
        member.offset += placement.getBaseClassOffset(base.getType()->getAsCXXRecordDecl()).getQuantity();
        layout.members.push_back(std::move(member));
      }
    bool overlaps = record.isUnion();
    for (const FieldDecl* field : record.fields()) {
      overlaps |= field->isBitField();
      bool ours = !ast_.getSourceManager().isInSystemHeader(field->getLocation());
      Layout member =
          describe(field->getType(), path + "." + field->getNameAsString(), ours ? field->getLocation() : where);
      member.name = field->getNameAsString();
      member.offset = placement.getFieldOffset(field->getFieldIndex()) / 8;
      layout.members.push_back(std::move(member));
    }
    if (!overlaps) return layout;
    if (holds_spans(layout)) return refuse(where, path, "has a span in a union or beside bit-fields");
    return bytes(placement.getSize().getQuantity());
  }

  Layout refuse(SourceLocation where, const std::string& path, const std::string& problem) {
    report(ast_, where, fmt::format("kernel argument '{}' {}", path, problem));
    return {};
  }

  const ASTContext& ast_;
  bool pointers_, in_buffer_ = false;
  size_t parts_ = 0, depth_ = 0;
};

void read_group(const FunctionDecl& kernel, KernelInfo& info) {
  std::vector<int64_t> values = marked_values(kernel, "treadle.group");
  if (const auto* required = kernel.getAttr<ReqdWorkGroupSizeAttr>()) {
    for (const Expr* size : {required->getXDim(), required->getYDim(), required->getZDim()})
      values.push_back(size->EvaluateKnownConstInt(kernel.getASTContext()).getExtValue());
  } else if (!is_marked(kernel, "treadle.group")) {
    return;
  }
  if (values.empty() || values.size() > 3 || !is_group_size(values))
    return report(kernel.getASTContext(), kernel.getLocation(),
                  fmt::format("a workgroup takes one to three sizes, for 1 to {} threads in all", max_group_threads));
  llvm::copy(values, info.group_size.begin());
  info.whole_groups = true;
}

}  // namespace

const TemplateArgumentList* instance_of(QualType type, StringRef name) {
  const auto* instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  return instance && namespaces_of(*instance) + instance->getNameAsString() == name ? &instance->getTemplateArgs()
                                                                                    : nullptr;
}

Layout reflect(const ASTContext& ast, QualType type) { return Reflector(ast).describe(type, "", {}); }

Layout reflect_pointers(const ASTContext& ast, QualType type, const std::string& name, SourceLocation where) {
  return Reflector(ast, /*pointers=*/true).describe(type.getCanonicalType().getUnqualifiedType(), name, where);
}

Entry begin_entry(const FunctionDecl& kernel, std::string name) {
  const ASTContext& ast = kernel.getASTContext();
  PresumedLoc place = ast.getSourceManager().getPresumedLoc(kernel.getLocation());
  Entry entry{.info = {.name = std::move(name), .where = {place.getFilename(), place.getLine()}}};
  if (!kernel.getReturnType()->isVoidType() || kernel.isVariadic())
    report(ast, kernel.getLocation(),
           "a kernel returns void and has a fixed list of parameters; write results to a span");
  entry.checked = !is_marked(kernel, "treadle.unchecked");
  for (int64_t groups : marked_values(kernel, "treadle.resident")) entry.resident_groups = groups;
  read_group(kernel, entry.info);
  entry.info.block_bytes = sizeof(abi::Header);
  return entry;
}

std::string parameter_name(const FunctionDecl& kernel, const ParmVarDecl& parameter) {
  std::string name = parameter.getNameAsString();
  // The members of a parameter pack share one name.
  if (!name.empty() && llvm::count_if(kernel.parameters(), [&](auto* other) { return other->getName() == name; }) == 1)
    return name;
  return fmt::format("{}{}", name.empty() ? "argument" : name,
                     llvm::find(kernel.parameters(), &parameter) - kernel.param_begin());
}

void place_parameter(const ASTContext& ast, SourceLocation where, KernelInfo& info, std::string name, Layout type) {
  try {
    add_parameter(info, std::move(name), std::move(type));
  } catch (const BlockFull& full) {
    report(ast, where, full.problem);
  }
}

Entry reflect(const FunctionDecl& kernel, std::string name) {
  const ASTContext& ast = kernel.getASTContext();
  Entry entry = begin_entry(kernel, std::move(name));
  for (const ParmVarDecl* parameter : kernel.parameters()) {
    QualType type = parameter->getType();
    if (type->isLValueReferenceType() && type.getNonReferenceType().isConstQualified())
      type = type.getNonReferenceType();
    std::string path = parameter_name(kernel, *parameter);
    place_parameter(ast, parameter->getLocation(), entry.info, path,
                    Reflector(ast).describe(type, path, parameter->getLocation()));
  }
  return entry;
}

}  // namespace treadle::compiler
