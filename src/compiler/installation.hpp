// The compiler's own files. A build folder and a package lay them out alike, around the folder of this program.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace treadle::compiler {

/// A digest of this program's bytes, which any change to the compiler changes; empty if they cannot be read.
const std::string& compiler_identity();

/// The folder that holds `treadle/kernel.hpp`. Throws `CompileError` if it is missing.
std::filesystem::path include_folder();

/// Where LLVM's program `name` would be. Clang's driver finds its own and the standard headers from there. Throws
/// `CompileError` if that part of the installation is missing.
std::filesystem::path llvm_program(const char* name);

/// The slangc that came with Treadle, or else the one on the PATH.
std::optional<std::string> slangc_program();

}  // namespace treadle::compiler
