// The input languages. Each has a folder under frontend/ and a row in languages.cpp.
#pragma once

#include "compiler/frontend/frontend.hpp"

namespace treadle::compiler {

/// The language that a source's first bytes, its extension or else its text show. Throws `CompileError` if none does.
Language detect_language(const Source& source);

/// Runs the front end of `source.language`, which is neither `Auto` nor `Bundle`. Throws `CompileError`.
Program parse(const Source& source, const Options& options, llvm::LLVMContext& context, Output& output);

}  // namespace treadle::compiler
