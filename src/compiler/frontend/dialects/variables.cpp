#include "compiler/frontend/dialects/variables.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>

namespace treadle::compiler::dialects {

using namespace clang;

namespace {

bool is_blank(const Expr* initial, const ASTContext& ast) {
  if (!initial || isa<ImplicitValueInitExpr>(initial)) return true;
  if (const auto* construction = dyn_cast<CXXConstructExpr>(initial))
    return construction->getNumArgs() == 0 && construction->getConstructor()->isTrivial();
  if (const auto* list = dyn_cast<InitListExpr>(initial))
    return llvm::all_of(list->inits(), [&](const Expr* part) { return is_blank(part, ast); });
  bool nonzero = true;
  return initial->getType()->isScalarType() && initial->EvaluateAsBooleanCondition(nonzero, ast) && !nonzero;
}

bool is_for_host(const VarDecl& variable) {
  QualType type = variable.getType();
  bool on_device = variable.hasAttr<CUDADeviceAttr>() || variable.hasAttr<CUDAConstantAttr>() ||
                   type.getAddressSpace() == LangAS::opencl_global;
  return on_device && variable.isFileVarDecl() && !variable.hasAttr<CUDASharedAttr>() &&
         !type.isConstant(variable.getASTContext()) && is_blank(variable.getAnyInitializer(), variable.getASTContext());
}

const ValueDecl* named_by(const Stmt& statement) {
  if (const auto* reference = dyn_cast<DeclRefExpr>(&statement)) return reference->getDecl();
  if (const auto* member = dyn_cast<MemberExpr>(&statement)) return member->getMemberDecl();
  const auto* construction = dyn_cast<CXXConstructExpr>(&statement);
  return construction ? construction->getConstructor() : nullptr;
}

}  // namespace

std::vector<const VarDecl*> variables_for_host(const FunctionDecl& kernel) {
  std::vector<const VarDecl*> variables;
  llvm::DenseSet<const Decl*> seen;
  std::vector<const Stmt*> unread{kernel.getBody()};
  while (!unread.empty()) {
    const Stmt* statement = unread.back();
    unread.pop_back();
    if (!statement) continue;
    llvm::append_range(unread, statement->children());
    const ValueDecl* named = named_by(*statement);
    if (!named || !seen.insert(named->getCanonicalDecl()).second) continue;
    unread.push_back(named->getBody());
    if (const auto* variable = dyn_cast<VarDecl>(named); variable && is_for_host(*variable))
      variables.push_back(variable);
  }
  std::ranges::sort(variables, {}, [](const VarDecl* variable) { return variable->getID(); });
  return variables;
}

}  // namespace treadle::compiler::dialects
