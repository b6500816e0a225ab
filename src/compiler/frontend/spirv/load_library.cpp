// The shader library is compiled with Treadle itself, so that no shader waits for C++ headers to be parsed.
#include <llvm/Bitcode/BitcodeReader.h>

#include "compiler/frontend/spirv/module.hpp"

namespace treadle::compiler::spirv {

namespace {

alignas(uint32_t) constexpr char bitcode[] = {
#include "shader_library.bc.inc"
};

}  // namespace

std::unique_ptr<llvm::Module> load_library(llvm::LLVMContext& context) {
  return llvm::cantFail(llvm::parseBitcodeFile({{bitcode, sizeof bitcode}, "the shader library"}, context));
}

}  // namespace treadle::compiler::spirv
