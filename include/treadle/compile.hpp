// Kernels compiled while the program runs. Link treadle::compile.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <treadle/future.hpp>
#include <treadle/language.hpp>
#include <treadle/module.hpp>

namespace treadle {

/// How to compile a source.
struct CompileOptions {
  /// What messages call the source. `#include "..."` starts from its folder, and `Language::Auto` reads its extension.
  std::filesystem::path name = "source";
  std::vector<std::string> include_paths{};
  /// `NAME` or `NAME=VALUE`.
  std::vector<std::string> definitions{};
  /// The back ends to generate code for, such as `device.info().backend`; empty means all, which takes longer.
  std::vector<std::string> backends{};
  /// The workgroup size of kernels that declare none.
  std::optional<std::array<uint32_t, 3>> group_size{};
  /// The values of specialisation constants, as text, by name or by id.
  std::map<std::string, std::string> constants{};
  /// Whether the CPU's code is a debug build, which a debugger can step through and which is checked for races.
  bool debug = false;
  /// The folder that keeps results between runs; an empty path keeps none. If not set, it is TREADLE_CACHE_DIR, or else
  /// treadle/kernels in the user's cache folder.
  std::optional<std::filesystem::path> cache{};
};

/// Compiles the kernel called `entry`, or all of them, in a process of its own. The future throws `CompileError` with
/// the diagnostics, or `Unsupported`. Warnings go to the log.
Future<Module> compile(std::string source, Language language = Language::Auto, const std::string& entry = {},
                       const CompileOptions& options = {});

/// The same for a file, which gives `options.name`. Throws `CompileError` at once if it cannot be read.
Future<Module> compile_file(const std::filesystem::path& file, Language language = Language::Auto,
                            const std::string& entry = {}, CompileOptions options = {});

}  // namespace treadle
