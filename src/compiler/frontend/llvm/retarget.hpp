// Makes another compiler's LLVM IR look like that of a C++ kernel file.
#pragma once

#include "compiler/frontend/frontend.hpp"

namespace treadle::compiler {

/// Reads bitcode or its text, with every pointer in address space 0, as `dialects::adopt_module` takes it.
/// Throws `CompileError`.
std::unique_ptr<llvm::Module> read_ir(const Source& source, llvm::LLVMContext& context);

/// Links `module` into `library`, which was made from treadle/dialects/bitcode.hpp, and has its calls go there.
void link_ir(std::unique_ptr<llvm::Module> module, llvm::Module& library);

}  // namespace treadle::compiler
