// Kernels are parsed for 64-bit Linux. Windows has a `long` of 32 bits, a `wchar_t` of 16, and other rules for
// bit-fields, so a generated header avoids those where it can, and has the host's compiler check the rest.
#include "compiler/frontend/host_layout.hpp"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/QualTypeNames.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>
#include <llvm/Support/Regex.h>

#include "compiler/frontend/ast.hpp"

namespace treadle::compiler {

using namespace clang;

namespace {

bool size_may_vary(QualType type) {
  if (const auto* enumeration = type->getAsEnumDecl()) return size_may_vary(enumeration->getIntegerType());
  return type->isWideCharType() || type->isSpecificBuiltinType(BuiltinType::Long) ||
         type->isSpecificBuiltinType(BuiltinType::ULong);
}

std::string assert_size(const ASTContext& ast, QualType type, const std::string& name, const char* problem) {
  return fmt::format("static_assert(sizeof({}) == {}, \"{}\");\n", name, ast.getTypeSizeInChars(type).getQuantity(),
                     problem);
}

std::string assert_parts(const ASTContext& ast, QualType type, const std::string& name);

std::string assert_fields(const ASTContext& ast, const RecordDecl& record, const std::string& name) {
  std::string text;
  for (const FieldDecl* field : record.fields()) {
    if (field->getAccess() != AS_public || field->isUnnamedBitField()) continue;
    text += field->isAnonymousStructOrUnion()
                ? assert_fields(ast, *field->getType()->getAsRecordDecl(), name)
                : assert_parts(ast, field->getType(), fmt::format("decltype({}::{})", name, field->getNameAsString()));
  }
  return text;
}

// Members are named through `decltype`, since only the host knows whether one was written as `long` or as `int64_t`.
std::string assert_parts(const ASTContext& ast, QualType type, const std::string& name) {
  if (type->isArrayType())
    return assert_parts(ast, ast.getBaseElementType(type), fmt::format("::std::remove_all_extents_t<{}>", name));
  if (const auto* arguments = instance_of(type, "std::array"))
    return assert_parts(ast, (*arguments)[0].getAsType(), name + "::value_type");
  if (size_may_vary(type))
    return assert_size(ast, type, name, "kernels give long and wchar_t other sizes; use int64_t or char32_t");
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (!record || ast.getSourceManager().isInSystemHeader(record->getLocation())) return "";
  std::string text = assert_bit_fields(*record) + assert_fields(ast, *record, name);
  for (const CXXBaseSpecifier& base : record->bases())
    if (base.getAccessSpecifier() == AS_public)
      text += assert_parts(ast, base.getType(), host_name(ast, base.getType().getCanonicalType()));
  return text;
}

}  // namespace

std::string host_name(const ASTContext& ast, QualType type) {
  static const llvm::Regex words("(unsigned )?[[:alnum:]_]*long[[:alnum:]_]*( long| double)?");
  const std::string written = TypeName::getFullyQualifiedName(type, ast, ast.getPrintingPolicy(), true);
  std::string name;
  StringRef rest = written;
  for (SmallVector<StringRef> found; words.match(rest, &found);) {
    name.append(rest.begin(), found[0].begin());
    name += found[0] == "long" ? "::std::int64_t" : found[0] == "unsigned long" ? "::std::uint64_t" : found[0];
    rest = rest.substr(found[0].end() - rest.begin());
  }
  return name + rest.str();
}

std::string assert_layout(const ASTContext& ast, QualType type) {
  // `host_name` gives a `long` by itself its size.
  if (type->isBuiltinType() && !type->isWideCharType()) return "";
  const std::string name = host_name(ast, type);
  return assert_parts(ast, type, name) + assert_size(ast, type, name, "the host lays this type out unlike the kernel");
}

std::string assert_bit_fields(const CXXRecordDecl& record) {
  const ASTContext& ast = record.getASTContext();
  std::string text;
  bool has_bits = false;
  // The two sets of rules agree where every member's type has one size.
  bool is_even = record.getNumBases() == 0 && !record.hasAttr<PackedAttr>() && !record.hasAttr<MaxFieldAlignmentAttr>();
  for (const FieldDecl* field : record.fields()) {
    if (field->isAnonymousStructOrUnion()) text += assert_bit_fields(*field->getType()->getAsCXXRecordDecl());
    has_bits |= field->isBitField();
    is_even &= ast.getTypeSize(field->getType()) == ast.getTypeSize(record.field_begin()->getType());
  }
  if (!has_bits || is_even) return text;
  return fmt::format(
      "static_assert([] {{ struct Bits {{ char a : 4; int b : 4; }}; return sizeof(Bits) == 4; }}(),\n"
      "              \"the host packs the bit-fields of '{}' unlike the kernel; use -mno-ms-bitfields\");\n",
      record.getNameAsString());
}

}  // namespace treadle::compiler
