// Compiles a kernel file given as text.
#pragma once

#include "compiler/compiler.hpp"
#include "support/scratch.hpp"

namespace treadle::test {

/// Compiles `text`, after an include of kernel.hpp, for CUDA alone and with listings.
inline compiler::Output compile_for_cuda(const std::string& text) {
  Scratch folder;
  return compiler::compile(folder.write("kernel.cpp", "#include <treadle/kernel.hpp>\n" + text),
                           {.backends = {Feature::cuda}, .listings = true});
}

}  // namespace treadle::test
