#include <clang/Sema/Sema.h>

#include <treadle/error.hpp>

#include "compiler/frontend/ast.hpp"
#include "compiler/frontend/clang.hpp"

namespace treadle::compiler {

// Parses once, for the host, so that the standard headers work and structs have the host's layout.
Program parse_cpp(const Source& source, const Options& options, llvm::LLVMContext& context, Output& output) {
  Program program;
  const char* plain_char = options.processor == Feature::aarch64 ? "-funsigned-char" : "-fsigned-char";
  ClangJob job{.flags = {"-x", "c++", "-std=c++23", plain_char}};
  job.parsed = [&](clang::Sema& sema, clang::CodeGenerator& generator) {
    std::vector<Handle> handles = find_kernels(sema.getASTContext());
    for (const Handle& handle : handles)
      for (auto [index, kernel] : llvm::enumerate(handle.kernels)) {
        if (!kernel) continue;
        Entry& entry = program.entries.emplace_back(reflect(*kernel, handle.name(index)));
        if (sema.getDiagnostics().hasErrorOccurred()) continue;
        build_entry(generator, *kernel, entry, [&](llvm::IRBuilderBase& builder, size_t parameter, Passing passing) {
          return parameter_address(builder, entry, entry.info.parameters[parameter], passing);
        });
      }
    if (!sema.getDiagnostics().hasErrorOccurred()) write_declarations(sema, handles, options, output);
  };
  try {
    program.module = run_clang(source, options, job, context, output);
  } catch (const CompileError& error) {
    throw CompileError(explain(error.what()));
  }
  return program;
}

}  // namespace treadle::compiler
