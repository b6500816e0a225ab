// A mirrored struct keeps its members' defaults. They travel as bytes, since the code that computes them stays behind.
#include <clang/AST/RecordLayout.h>
#include <clang/Sema/Sema.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/frontend/ast.hpp"

namespace treadle::compiler {

using namespace clang;

namespace {

const APValue& element_of(const APValue& array, unsigned index) {
  return index < array.getArrayInitializedElts() ? array.getArrayInitializedElt(index) : array.getArrayFiller();
}

// Writes `value` into `image` at a position in bits.
void lay_out(const ASTContext& ast, const APValue& value, QualType type, uint64_t position, llvm::APInt& image) {
  if (value.isInt()) return image.insertBits(value.getInt(), position);
  if (value.isFloat()) return image.insertBits(value.getFloat().bitcastToAPInt(), position);
  if (value.isArray()) {
    QualType element = ast.getAsArrayType(type)->getElementType();
    for (unsigned i = 0; i < value.getArraySize(); ++i)
      lay_out(ast, element_of(value, i), element, position + i * ast.getTypeSize(element), image);
  }
  auto lay_out_field = [&](const FieldDecl& field, const APValue& member) {
    uint64_t start = position + ast.getFieldOffset(&field);
    if (field.isBitField() && member.isInt())
      image.insertBits(member.getInt().extOrTrunc(field.getBitWidthValue()), start);
    else
      lay_out(ast, member, field.getType(), start, image);
  };
  if (value.isComplexFloat()) {
    image.insertBits(value.getComplexFloatReal().bitcastToAPInt(), position);
    image.insertBits(value.getComplexFloatImag().bitcastToAPInt(), position + ast.getTypeSize(type) / 2);
  }
  if (value.isUnion() && value.getUnionField()) lay_out_field(*value.getUnionField(), value.getUnionValue());
  if (!value.isStruct()) return;
  const CXXRecordDecl& record = *type->getAsCXXRecordDecl();
  for (auto [index, base] : llvm::enumerate(record.bases())) {
    CharUnits offset = ast.getASTRecordLayout(&record).getBaseClassOffset(base.getType()->getAsCXXRecordDecl());
    lay_out(ast, value.getStructBase(index), base.getType(), position + ast.toBits(offset), image);
  }
  for (const FieldDecl* field : record.fields()) lay_out_field(*field, value.getStructField(field->getFieldIndex()));
}

// An expression for `value`, whose innermost elements the host calls `element`.
std::string expression(const ASTContext& ast, const APValue& value, QualType type, const std::string& element) {
  if (value.isArray()) {
    std::vector<std::string> parts(value.getArraySize());
    for (auto [i, part] : llvm::enumerate(parts))
      part = expression(ast, element_of(value, i), ast.getAsArrayType(type)->getElementType(), element);
    return fmt::format("{{{}}}", fmt::join(parts, ", "));
  }
  llvm::APInt image(ast.getTypeSize(type), 0);
  lay_out(ast, value, type, 0, image);
  std::vector<uint64_t> bytes(image.getBitWidth() / 8);
  for (auto [i, byte] : llvm::enumerate(bytes)) byte = image.extractBitsAsZExtValue(8, 8 * i);
  return fmt::format("__builtin_bit_cast({}, (::std::array<unsigned char, {}>{{{}}}))", element, bytes.size(),
                     fmt::join(bytes, ", "));
}

// Whether the initialiser is a pair of empty braces, or the like.
bool is_empty(const Expr& initial) {
  const Expr* bare = initial.IgnoreUnlessSpelledInSource();
  if (const auto* list = dyn_cast<InitListExpr>(bare))
    return (list->getSyntacticForm() ? list->getSyntacticForm() : list)->getNumInits() == 0;
  const auto* call = dyn_cast<CXXConstructExpr>(bare);
  return call && call->getNumArgs() == 0;
}

}  // namespace

std::string default_value(Sema& sema, FieldDecl& field, const std::string& element) {
  const ASTContext& ast = sema.getASTContext();
  // A template's default is instantiated only once something asks for it.
  if (!field.getInClassInitializer()) sema.BuildCXXDefaultInitExpr(field.getLocation(), &field);
  const Expr* initial = field.getInClassInitializer();
  if (!initial || is_empty(*initial)) return "{}";
  Expr::EvalResult result;
  if (!holds_spans(reflect(ast, field.getType())) && initial->EvaluateAsRValue(result, ast, /*InConstantContext=*/true))
    return expression(ast, result.Val, field.getType(), element);
  report(ast, field.getLocation(),
         "the host cannot be given the default of '" + field.getNameAsString() +
             "'; make it a constant that holds no span, or leave it out");
  return "{}";
}

}  // namespace treadle::compiler
