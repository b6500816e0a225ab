#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringMap.h>

#include "compiler/frontend/ast.hpp"

namespace treadle::compiler {

using namespace clang;

namespace {

// Appends the kernels that `value` points to. Returns false if it holds anything else.
bool collect(const APValue& value, Handle& handle) {
  if (value.isLValue()) {
    const auto* function = dyn_cast_or_null<FunctionDecl>(value.getLValueBase().dyn_cast<const ValueDecl*>());
    const FunctionDecl* kernel = function ? function->getDefinition() : nullptr;
    handle.kernels.push_back(kernel);
    return value.isNullPointer() ? handle.is_array : kernel && is_marked(*kernel, "treadle.kernel");
  }
  handle.is_array = true;
  if (value.isStruct()) return value.getStructNumFields() == 1 && collect(value.getStructField(0), handle);
  if (!value.isArray()) return false;
  return llvm::all_of(llvm::seq(value.getArraySize()), [&](unsigned i) {
    return collect(i < value.getArrayInitializedElts() ? value.getArrayInitializedElt(i) : value.getArrayFiller(),
                   handle);
  });
}

void add_instance(const VarDecl& variable, std::vector<Handle>& handles) {
  Handle handle{&variable, {}};
  const APValue* value = variable.evaluateValue();
  if (value && collect(*value, handle) && llvm::any_of(handle.kernels, [](auto* kernel) { return kernel; }))
    handles.push_back(std::move(handle));
  else
    report(variable.getASTContext(), variable.getLocation(),
           "TREADLE_INSTANTIATE needs a function defined with TREADLE_KERNEL, or an array of pointers to such");
}

void add_function(const FunctionDecl& function, std::vector<Handle>& handles) {
  if (!function.isThisDeclarationADefinition() || function.isTemplated()) return;
  if (!is_marked(function, "treadle.kernel") || function.isFunctionTemplateSpecialization()) return;
  if (isa<CXXMethodDecl>(function) || !function.getIdentifier())
    report(function.getASTContext(), function.getLocation(), "a kernel must be a plain function outside any class");
  else
    handles.push_back({&function, {&function}});
}

}  // namespace

void visit_declarations(const DeclContext& scope, llvm::function_ref<void(const Decl&)> visit) {
  for (const Decl* declaration : scope.decls()) {
    visit(*declaration);
    if (isa<NamespaceDecl, LinkageSpecDecl, RecordDecl>(declaration) && !declaration->isInStdNamespace())
      visit_declarations(*cast<DeclContext>(declaration), visit);
  }
}

bool is_marked(const Decl& declaration, StringRef annotation) {
  return llvm::any_of(declaration.specific_attrs<AnnotateAttr>(),
                      [&](const AnnotateAttr* attribute) { return attribute->getAnnotation() == annotation; });
}

std::vector<int64_t> marked_values(const Decl& declaration, StringRef annotation) {
  std::vector<int64_t> values;
  for (const AnnotateAttr* attribute : declaration.specific_attrs<AnnotateAttr>()) {
    if (attribute->getAnnotation() != annotation) continue;
    for (const Expr* argument : attribute->args())
      values.push_back(
          argument->getIntegerConstantExpr(declaration.getASTContext()).value_or(llvm::APSInt::get(0)).getExtValue());
    break;
  }
  return values;
}

std::string namespaces_of(const Decl& declaration) {
  std::string path;
  for (const DeclContext* scope = declaration.getDeclContext(); scope; scope = scope->getParent())
    if (const auto* space = dyn_cast<NamespaceDecl>(scope); space && space->getIdentifier() && !space->isInline())
      path.insert(0, space->getName().str() + "::");
  return path;
}

std::string Handle::name(size_t index) const {
  std::string whole = namespaces_of(*declaration) + declaration->getNameAsString();
  return is_array ? whole + "[" + std::to_string(index) + "]" : whole;
}

void report(const ASTContext& ast, SourceLocation where, const std::string& message) {
  DiagnosticsEngine& diagnostics = ast.getDiagnostics();
  diagnostics.Report(where, diagnostics.getCustomDiagID(DiagnosticsEngine::Error, "%0")) << message;
}

std::vector<Handle> find_kernels(ASTContext& ast) {
  std::vector<Handle> handles;
  visit_declarations(*ast.getTranslationUnitDecl(), [&](const Decl& declaration) {
    if (const auto* function = dyn_cast<FunctionDecl>(&declaration))
      add_function(*function, handles);
    else if (isa<VarDecl>(declaration) && is_marked(declaration, "treadle.instance"))
      add_instance(cast<VarDecl>(declaration), handles);
  });
  llvm::StringMap<int> seen;
  for (const Handle& handle : handles)
    if (seen[handle.name(0)]++)
      report(ast, handle.declaration->getLocation(),
             "there is already a kernel called '" + handle.name(0) + "'; kernels cannot be overloaded");
  return handles;
}

}  // namespace treadle::compiler
