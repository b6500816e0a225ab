#include <clang/AST/GlobalDecl.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Sema/SemaConsumer.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <treadle/error.hpp>

#include "compiler/diagnostics.hpp"
#include "compiler/frontend/ast.hpp"

namespace treadle::compiler {

using namespace clang;

namespace {

std::vector<std::string> command_line(const std::filesystem::path& file, const Options& options) {
  std::vector<std::string> words = {
      TREADLE_CLANG, "-x", "c++", "-std=c++20", "-fsyntax-only", "-DTREADLE_COMPILER=1", "-I", TREADLE_INCLUDE,
      // Unoptimised IR that is meant for optimising, with names and lines for errors.
      "-O2", "-Xclang", "-disable-llvm-passes", "-gline-tables-only", "-fdebug-compilation-dir=.",
      "-fno-discard-value-names", "-Xclang", "-fconvergent-functions",
      // A header may throw in functions that no kernel calls; one that a kernel reaches is refused later.
      "-fignore-exceptions", "-fno-threadsafe-statics", "-fno-stack-protector", "-fno-math-errno", "-fcx-limited-range",
      "-ffp-contract=fast-honor-pragmas", "-fno-strict-aliasing"};
  for (const std::string& path : options.include_paths) words.push_back("-I" + path);
  for (const std::string& definition : options.definitions) words.push_back("-D" + definition);
  // The library's own checks print and abort, which no device can; bounds checks take their place.
  for (const char* check : {"-U_GLIBCXX_ASSERTIONS", "-U_GLIBCXX_DEBUG", "-U_FORTIFY_SOURCE"})
    words.emplace_back(check);
  words.emplace_back("--");
  words.push_back(file.string());
  return words;
}

// Runs after the whole file is parsed and before the generator finishes, so that it can ask for inline functions.
class KernelConsumer : public SemaConsumer {
 public:
  KernelConsumer(CodeGenerator& generator, const Options& options, Program& program, Output& output)
      : generator_(generator), options_(options), program_(program), output_(output) {}

  void InitializeSema(Sema& sema) override { sema_ = &sema; }

  void HandleTranslationUnit(ASTContext& ast) override {
    if (ast.getDiagnostics().hasErrorOccurred()) return;
    Declared declared = find_kernels(ast);
    for (const Handle& handle : declared.handles)
      for (auto [index, kernel] : llvm::enumerate(handle.kernels)) {
        if (!kernel) continue;
        program_.entries.push_back(reflect(*kernel, handle.name(index)));
        if (!ast.getDiagnostics().hasErrorOccurred()) build_entry(generator_, *kernel, program_.entries.back());
      }
    if (ast.getDiagnostics().hasErrorOccurred()) return;
    for (const FunctionDecl* function : declared.library) generator_.GetAddrOfGlobal(GlobalDecl(function), false);
    write_declarations(*sema_, declared.handles, options_, output_);
    list_files(ast.getSourceManager());
  }

 private:
  void list_files(const SourceManager& sources) {
    llvm::StringSet<> seen;
    for (unsigned i = 0; i < sources.local_sloc_entry_size(); ++i) {
      const SrcMgr::SLocEntry& entry = sources.getLocalSLocEntry(i);
      if (!entry.isFile() || !entry.getFile().getContentCache().OrigEntry) continue;
      StringRef name = entry.getFile().getName();
      if (!seen.insert(name).second) continue;
      output_.dependencies.push_back(std::filesystem::absolute(name.str()).string());
      if (SrcMgr::isSystem(entry.getFile().getFileCharacteristic()) || name.starts_with(TREADLE_INCLUDE))
        mark_library_file(*generator_.GetModule(), name);
    }
  }

  CodeGenerator& generator_;
  const Options& options_;
  Program& program_;
  Output& output_;
  Sema* sema_ = nullptr;
};

class KernelAction : public ASTFrontendAction {
 public:
  KernelAction(llvm::LLVMContext& context, const Options& options, Program& program, Output& output)
      : context_(context), options_(options), program_(program), output_(output) {}

 private:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler, StringRef file) override {
    std::unique_ptr<CodeGenerator> generator = CreateLLVMCodeGen(compiler, file, context_);
    generator_ = generator.get();
    std::vector<std::unique_ptr<ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<KernelConsumer>(*generator, options_, program_, output_));
    consumers.push_back(std::move(generator));
    return std::make_unique<MultiplexConsumer>(std::move(consumers));
  }

  void EndSourceFileAction() override { program_.module = generator_->ReleaseModule(); }

  llvm::LLVMContext& context_;
  const Options& options_;
  Program& program_;
  Output& output_;
  CodeGenerator* generator_ = nullptr;
};

}  // namespace

// Parses once, for the host, so that the standard headers work and structs have the host's layout.
Program parse_cpp(const Source& source, const Options& options, llvm::LLVMContext& context, Output& output) {
  llvm::raw_string_ostream messages(output.warnings);
  DiagnosticOptions display;
  display.ShowLocation = display.ShowColumn = display.ShowCarets = true;
  TextDiagnosticPrinter printer(messages, display);
  auto files = llvm::vfs::getRealFileSystem();

  std::vector<std::string> words = command_line(source.path, options);
  std::vector<const char*> arguments;
  for (const std::string& word : words) arguments.push_back(word.c_str());
  std::shared_ptr<CompilerInvocation> invocation =
      createInvocation(arguments, {.Diags = CompilerInstance::createDiagnostics(*files, display, &printer, false)});

  Program program;
  if (invocation) {
    invocation->getFrontendOpts().DisableFree = false;
    invocation->getCodeGenOpts().DisableFree = invocation->getCodeGenOpts().ClearASTBeforeBackend = false;
    // Without these a `break` goes straight to its target, not through a block that ends its scope's variables.
    invocation->getCodeGenOpts().DisableLifetimeMarkers = true;
    invocation->getPreprocessorOpts().addRemappedFile(source.path.string(),
                                                      llvm::MemoryBuffer::getMemBuffer(source.text).release());
    CompilerInstance compiler(std::move(invocation));
    compiler.createVirtualFileSystem(files);
    compiler.createDiagnostics(&printer, false);
    compiler.setVerboseOutputStream(llvm::nulls());
    KernelAction action(context, options, program, output);
    compiler.ExecuteAction(action);
  }
  if (printer.getNumErrors() > 0 || !program.module) throw CompileError(StringRef(output.warnings).rtrim().str());
  return program;
}

}  // namespace treadle::compiler
