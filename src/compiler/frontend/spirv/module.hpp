// The SPIR-V reader, as the front ends of shader languages use it.
#pragma once

#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/spirv/binary.hpp"

namespace treadle::compiler::spirv {

/// Translates a module's compute shaders. Throws `CompileError` or `Unsupported`, at the line of source if it has
/// lines.
Program read_module(const Binary& binary, const Options& options, llvm::LLVMContext& context);

/// The words of a SPIR-V file of either byte order. Throws `CompileError` if it holds part of one.
std::vector<uint32_t> words_of(const Source& source);

/// A new module that holds kernels/library.cpp, unoptimised.
std::unique_ptr<llvm::Module> load_library(llvm::LLVMContext& context);

}  // namespace treadle::compiler::spirv
