// Runs Slang's compiler.
#pragma once

#include <nlohmann/json.hpp>

#include "compiler/compiler.hpp"
#include "compiler/frontend/spirv/binary.hpp"

namespace treadle::compiler::hlsl {

/// What `slangc` makes of a file.
struct Compiled {
  spirv::Binary binary;
  nlohmann::json reflection;
};

/// Compiles HLSL to SPIR-V with lines, adding to `output.warnings` and `dependencies`. Throws `CompileError`.
Compiled run_slangc(const Source& source, const Options& options, Output& output);

}  // namespace treadle::compiler::hlsl
