// Mistakes that Clang describes badly, or follows with errors that mislead.
#include <clang/Tooling/Inclusions/StandardLibrary.h>
#include <llvm/Support/Regex.h>

#include "compiler/frontend/clang.hpp"

namespace treadle::compiler {
namespace {

struct Mistake {
  /// Matches Clang's message.
  const char* pattern;
  /// Replaces it.
  const char* cause;
};

constexpr Mistake mistakes[] = {
    {"^(unknown type name|use of undeclared identifier) '(TREADLE_KERNEL|treadle)'.*",
     "'\\2' is not declared; start the file with #include <treadle/kernel.hpp>"},
    {"^'(.*\\.treadle\\.hpp)' file not found",
     "'\\1' is for the host's code; keep kernels in a file of their own, and give only that to Treadle"},
    {"^use of undeclared identifier '(threadIdx|blockIdx|blockDim|gridDim|__syncthreads)'.*",
     "'\\1' is CUDA's; write treadle::thread_id(), local_id(), group_id(), group_size(), group_count() or barrier(), "
     "or keep CUDA code in a .cu file"},
    {"^(invalid operands to binary expression \\(|no viable conversion from ).*Index3'.*",
     "a thread's position has three axes; choose one, as in treadle::thread_id().x"},
};

std::string missing_header(llvm::StringRef message) {
  llvm::SmallVector<llvm::StringRef> found;
  if (!llvm::Regex("^no [a-z]+ named '([a-z_0-9]+)' in namespace 'std'").match(message, &found)) return {};
  const auto symbol = clang::tooling::stdlib::Symbol::named("std::", found[1]);
  const auto header = symbol ? symbol->header() : std::nullopt;
  return header ? ("'std::" + found[1] + "' is not declared; add #include " + header->name()).str() : "";
}

}  // namespace

std::string explain(const std::string& diagnostics) {
  // The first error, its line of source, and the marks under that.
  llvm::SmallVector<llvm::StringRef> parts;
  const size_t start = diagnostics.find("error: ");
  if (start == diagnostics.npos ||
      !llvm::Regex("^error: ([^\n]*)((\n[ 0-9]+\\| [^\n]*){0,2})").match(&diagnostics[start], &parts))
    return diagnostics;
  std::string cause = missing_header(parts[1]);
  for (const Mistake& mistake : mistakes)
    if (const llvm::Regex form(mistake.pattern); form.match(parts[1])) cause = form.sub(mistake.cause, parts[1]);
  return cause.empty() ? diagnostics : diagnostics.substr(0, start) + "error: " + cause + parts[2].str();
}

}  // namespace treadle::compiler
