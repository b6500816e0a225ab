#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>

#include <bit>

#include "bundle/abi.hpp"
#include "compiler/frontend/ast.hpp"
#include "compiler/frontend/interface.hpp"

namespace treadle::compiler {

using namespace clang;
using Kind = TypeInfo::Kind;
// Clang has a TypeInfo of its own.
using Layout = treadle::TypeInfo;

namespace {

// Every CUDA device takes this many threads in a group, and no device takes more.
constexpr uint64_t max_group_threads = 1024;

std::optional<DType> dtype_of(const ASTContext& ast, QualType type) {
  if (const auto* record = type->getAsCXXRecordDecl()) {
    std::string name = record->getQualifiedNameAsString();
    if (name == "treadle::f16") return DType::f16;
    if (name == "treadle::bf16") return DType::bf16;
    return std::nullopt;
  }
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
  explicit Reflector(const ASTContext& ast) : ast_(ast) {}

  // `path` and `where` are for errors.
  Layout describe(QualType written, const std::string& path, SourceLocation where) {
    QualType type = written.getCanonicalType().getUnqualifiedType();
    if (type->isIncompleteType()) return refuse(where, path, "has an incomplete type");
    Layout layout = shape(type, path, where);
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
    if (const auto* record = type->getAsCXXRecordDecl()) return record_of(*record, path, where);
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

  Layout record_of(const CXXRecordDecl& record, const std::string& path, SourceLocation where) {
    if (!record.isTriviallyCopyable() && !(record.hasTrivialCopyConstructor() && record.hasTrivialDestructor()))
      return refuse(where, path,
                    "has a type that cannot be copied as bytes; kernels take spans, scalars and structs of those");
    const ASTRecordLayout& placement = ast_.getASTRecordLayout(&record);
    Layout layout{.kind = Kind::record};
    for (const CXXBaseSpecifier& base : record.bases())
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
};

void read_attribute(const ASTContext& ast, const AnnotateAttr& attribute, Entry& entry) {
  std::vector<int64_t> values;
  for (const Expr* argument : attribute.args())
    values.push_back(argument->getIntegerConstantExpr(ast).value_or(llvm::APSInt::get(0)).getExtValue());
  if (attribute.getAnnotation() == "treadle.unchecked") entry.checked = false;
  if (attribute.getAnnotation() == "treadle.resident") entry.resident_groups = values.at(0);
  if (attribute.getAnnotation() != "treadle.group") return;
  uint64_t threads = 1;
  for (int64_t size : values) threads *= std::clamp<int64_t>(size, 0, max_group_threads + 1);
  if (values.empty() || values.size() > 3 || threads == 0 || threads > max_group_threads)
    return report(ast, attribute.getLocation(),
                  fmt::format("TREADLE_GROUP takes one to three sizes, for 1 to {} threads in all", max_group_threads));
  llvm::copy(values, entry.info.group_size.begin());
  entry.info.whole_groups = true;
}

}  // namespace

const TemplateArgumentList* instance_of(QualType type, StringRef name) {
  const auto* instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  return instance && namespaces_of(*instance) + instance->getNameAsString() == name ? &instance->getTemplateArgs()
                                                                                    : nullptr;
}

Layout reflect(const ASTContext& ast, QualType type) { return Reflector(ast).describe(type, "", {}); }

Entry reflect(const FunctionDecl& kernel, std::string name) {
  const ASTContext& ast = kernel.getASTContext();
  PresumedLoc place = ast.getSourceManager().getPresumedLoc(kernel.getLocation());
  Entry entry{.info = {.name = std::move(name), .where = {place.getFilename(), place.getLine()}}};
  if (!kernel.getReturnType()->isVoidType() || kernel.isVariadic())
    report(ast, kernel.getLocation(),
           "a kernel returns void and has a fixed list of parameters; write results to a span");
  for (const AnnotateAttr* attribute : kernel.specific_attrs<AnnotateAttr>()) read_attribute(ast, *attribute, entry);

  entry.info.block_bytes = sizeof(abi::Header);
  for (const ParmVarDecl* parameter : kernel.parameters()) {
    QualType type = parameter->getType();
    if (type->isLValueReferenceType() && type.getNonReferenceType().isConstQualified())
      type = type.getNonReferenceType();
    std::string parameter_name = parameter->getNameAsString();
    // The members of a parameter pack share one name.
    if (parameter_name.empty() ||
        llvm::count_if(kernel.parameters(), [&](auto* other) { return other->getName() == parameter->getName(); }) > 1)
      parameter_name =
          fmt::format("{}{}", parameter_name.empty() ? "argument" : parameter_name, entry.info.parameters.size());
    Layout layout = Reflector(ast).describe(type, parameter_name, parameter->getLocation());
    try {
      add_parameter(entry.info, parameter_name, std::move(layout));
    } catch (const BlockFull& full) {
      report(ast, parameter->getLocation(), full.problem);
      break;
    }
  }
  return entry;
}

}  // namespace treadle::compiler
