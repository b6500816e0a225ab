// A plugin for clang-tidy that keeps its checks out of the system's headers. It reports nothing there, but would still
// load each of their declarations and map its parents, which takes longer than all the checks of our own code.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

struct OwnCode : clang::ASTConsumer {
  void HandleTranslationUnit(clang::ASTContext& ast) override {
    std::vector<clang::Decl*> own;
    // What is not loaded yet is in the precompiled header, which holds none of our code.
    for (clang::Decl* declaration : ast.getTranslationUnitDecl()->noload_decls())
      if (!ast.getSourceManager().isInSystemHeader(declaration->getLocation())) own.push_back(declaration);
    ast.setTraversalScope(own);
  }
};

struct Scope : clang::PluginASTAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance&, llvm::StringRef) override {
    return std::make_unique<OwnCode>();
  }
  bool ParseArgs(const clang::CompilerInstance&, const std::vector<std::string>&) override { return true; }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<Scope> registration("own-code", "Visit only what is outside system headers");

}  // namespace
