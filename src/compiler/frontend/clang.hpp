// Clang, as every front end for a language of the C family runs it.
#pragma once

#include <functional>
#include <map>

#include "compiler/frontend/frontend.hpp"

namespace clang {
class CodeGenerator;
class FunctionDecl;
class Preprocessor;
class Sema;
}  // namespace clang

namespace treadle::compiler {

/// What one language asks of clang. Each callback may be empty, and none runs after an error.
struct ClangJob {
  /// The language, and whatever else the driver should be told.
  std::vector<std::string> flags;
  /// The text of headers that exist only for this run, by name. They hide any others.
  std::map<std::string, std::string> headers;
  /// Runs before the first token is read.
  std::function<void(clang::Preprocessor&)> starting;
  /// Whether to leave a function's body unread.
  std::function<bool(const clang::FunctionDecl&)> skips;
  /// Runs when the file is parsed, while the generator can still be asked for inline functions.
  std::function<void(clang::Sema&, clang::CodeGenerator&)> parsed;
  /// Runs when the module is complete, while the syntax tree still stands.
  std::function<void(clang::CodeGenerator&)> generated;
};

/// Compiles `source` to unoptimised code with one address space, which includes the portable C library if the source
/// does. Adds to `output.warnings` and `output.dependencies`. Throws `CompileError`.
std::unique_ptr<llvm::Module> run_clang(const Source& source, const Options& options, const ClangJob& job,
                                        llvm::LLVMContext& context, Output& output);

/// Clang's errors in a C++ kernel file or, if the first comes of a common mistake, that one alone with its cause.
std::string explain(const std::string& diagnostics);

}  // namespace treadle::compiler
