#include "compiler/frontend/clang.hpp"

#include <clang/AST/GlobalDecl.h>
#include <clang/Basic/TargetInfo.h>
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
#include "compiler/installation.hpp"

namespace treadle::compiler {

using namespace clang;

namespace {

// Where `ClangJob::headers` seem to be.
constexpr const char* header_folder = "/<treadle>/";

std::vector<std::string> command_line(const Source& source, const Options& options, const ClangJob& job) {
  std::vector<std::string> words = {
      llvm_program("clang++"), "-fsyntax-only", "-DTREADLE_COMPILER=1", "-I", header_folder,
      // Unoptimised IR that is meant for optimising, with names and lines for errors.
      "-O2", "-Xclang", "-disable-llvm-passes", "-gline-tables-only", "-fdebug-compilation-dir=.",
      "-fno-discard-value-names", "-Xclang", "-fconvergent-functions",
      // A header may throw in functions that no kernel calls; one that a kernel reaches is refused later.
      "-fignore-exceptions", "-fno-threadsafe-statics", "-fno-stack-protector", "-fno-math-errno", "-fcx-limited-range",
      "-ffp-contract=fast-honor-pragmas", "-fno-strict-aliasing"};
  llvm::append_range(words, job.flags);
  // With `-g` the driver would hold a CUDA or OpenCL file to what NVIDIA's tools can read. Key instructions would put
  // a line's breakpoint on any of its branches, where it should be at its start.
  if (options.debug) words.insert(words.end(), {"-Xclang", "-debug-info-kind=standalone", "-gno-key-instructions"});
  for (const std::string& path : options.include_paths) words.push_back("-I" + path);
  words.push_back("-I" + include_folder().string());
  // The standard headers are the compiler's own, and the machine's other libraries come after them. A dialect
  // gets none, or it would find the headers of its vendor's toolkit.
  if (source.language == Language::Cpp)
    words.insert(words.end(), {"-idirafter", "/usr/local/include", "-idirafter", "/usr/include"});
  for (const std::string& definition : options.definitions) words.push_back("-D" + definition);
  // The library's own checks print and abort, which no device can; bounds checks take their place.
  for (const char* check : {"-U_GLIBCXX_ASSERTIONS", "-U_GLIBCXX_DEBUG", "-U_FORTIFY_SOURCE"})
    words.emplace_back(check);
  words.emplace_back("--");
  words.push_back(source.path.string());
  return words;
}

void adjust(CompilerInvocation& invocation, const Source& source, const ClangJob& job) {
  invocation.getFrontendOpts().DisableFree = false;
  invocation.getFrontendOpts().SkipFunctionBodies = static_cast<bool>(job.skips);
  invocation.getCodeGenOpts().DisableFree = invocation.getCodeGenOpts().ClearASTBeforeBackend = false;
  // Without these a `break` goes straight to its target, not through a block that ends its scope's variables.
  invocation.getCodeGenOpts().DisableLifetimeMarkers = true;
  // These wrap the standard headers for NVIDIA's toolkit.
  std::erase_if(invocation.getHeaderSearchOpts().UserEntries,
                [](const auto& entry) { return entry.Path.ends_with("cuda_wrappers"); });
  auto supply = [&](const std::string& path, const std::string& text) {
    invocation.getPreprocessorOpts().addRemappedFile(path, llvm::MemoryBuffer::getMemBuffer(text).release());
  };
  supply(source.path.string(), source.text);
  for (const auto& [name, text] : job.headers) supply(header_folder + name, text);
}

// The user's include paths may reach Treadle's headers by another name.
bool is_treadles(StringRef file) {
  static const std::string headers = include_folder() / "treadle/";
  std::error_code absent;
  return std::filesystem::canonical(file.str(), absent).string().starts_with(headers);
}

// The hub tells kinds of memory by their roots, so every address space of the language can be the default one.
struct FlatMemory : clang::TargetInfo {
  static void apply(clang::TargetInfo& target) { target.*& FlatMemory::AddrSpaceMap = &spaces; }
  static constexpr LangASMap spaces{};
};

// Comes before the generator, so that the job can ask for inline functions.
class JobConsumer : public SemaConsumer {
 public:
  JobConsumer(CodeGenerator& generator, const ClangJob& job, Output& output)
      : generator_(generator), job_(job), output_(output) {}

  void InitializeSema(Sema& sema) override { sema_ = &sema; }

  bool shouldSkipFunctionBody(Decl* function) override { return job_.skips(*function->getAsFunction()); }

  void HandleTranslationUnit(ASTContext& ast) override {
    if (job_.parsed && !ast.getDiagnostics().hasErrorOccurred()) job_.parsed(*sema_, generator_);
    if (ast.getDiagnostics().hasErrorOccurred()) return;
    visit_declarations(*ast.getTranslationUnitDecl(), [&](const Decl& declaration) {
      const auto* function = dyn_cast<FunctionDecl>(&declaration);
      StringRef name = function && function->getIdentifier() ? function->getName() : "";
      if (name.starts_with("treadle_math_") || name.starts_with("treadle_libc_"))
        generator_.GetAddrOfGlobal(GlobalDecl(function), false);
    });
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
      bool supplied = name.starts_with(header_folder);
      if (!supplied) output_.dependencies.push_back(std::filesystem::absolute(name.str()).string());
      if (supplied || SrcMgr::isSystem(entry.getFile().getFileCharacteristic()) || is_treadles(name))
        mark_library_file(*generator_.GetModule(), name);
    }
  }

  CodeGenerator& generator_;
  const ClangJob& job_;
  Output& output_;
  Sema* sema_ = nullptr;
};

class JobAction : public ASTFrontendAction {
 public:
  JobAction(llvm::LLVMContext& context, const ClangJob& job, Output& output)
      : context_(context), job_(job), output_(output) {}

  std::unique_ptr<llvm::Module> module;

 private:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler, StringRef file) override {
    FlatMemory::apply(compiler.getTarget());
    if (job_.starting) job_.starting(compiler.getPreprocessor());
    std::unique_ptr<CodeGenerator> generator = CreateLLVMCodeGen(compiler, file, context_);
    generator_ = generator.get();
    std::vector<std::unique_ptr<ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<JobConsumer>(*generator, job_, output_));
    consumers.push_back(std::move(generator));
    return std::make_unique<MultiplexConsumer>(std::move(consumers));
  }

  void EndSourceFileAction() override {
    if (job_.generated && generator_->GetModule() && !getCompilerInstance().getDiagnostics().hasErrorOccurred())
      job_.generated(*generator_);
    module = generator_->ReleaseModule();
  }

  llvm::LLVMContext& context_;
  const ClangJob& job_;
  Output& output_;
  CodeGenerator* generator_ = nullptr;
};

}  // namespace

std::unique_ptr<llvm::Module> run_clang(const Source& source, const Options& options, const ClangJob& job,
                                        llvm::LLVMContext& context, Output& output) {
  llvm::raw_string_ostream messages(output.warnings);
  DiagnosticOptions display;
  display.ShowLocation = display.ShowPresumedLoc = display.ShowColumn = display.ShowCarets = true;
  TextDiagnosticPrinter printer(messages, display);
  auto files = llvm::vfs::getRealFileSystem();

  std::vector<std::string> words = command_line(source, options, job);
  std::vector<const char*> arguments;
  arguments.reserve(words.size());
  for (const std::string& word : words) arguments.push_back(word.c_str());
  auto driver_messages = CompilerInstance::createDiagnostics(*files, display, &printer, false);
  // They are about our own flags, and about toolkits that we do not use.
  driver_messages->setIgnoreAllWarnings(true);
  std::shared_ptr<CompilerInvocation> invocation = createInvocation(arguments, {.Diags = driver_messages});

  JobAction action(context, job, output);
  if (invocation) {
    adjust(*invocation, source, job);
    CompilerInstance compiler(std::move(invocation));
    compiler.createVirtualFileSystem(files);
    compiler.createDiagnostics(&printer, false);
    compiler.setVerboseOutputStream(llvm::nulls());
    compiler.ExecuteAction(action);
  }
  if (printer.getNumErrors() > 0 || !action.module) throw CompileError(StringRef(output.warnings).rtrim().str());
  return std::move(action.module);
}

}  // namespace treadle::compiler
