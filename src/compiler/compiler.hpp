// Source to bundle.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <treadle/language.hpp>

#include "bundle/bundle.hpp"

namespace treadle::compiler {

/// What is to be compiled.
struct Source {
  /// For messages, and as the place that `#include` starts from. There may be no such file.
  std::filesystem::path path;
  /// Its bytes, less any byte-order mark.
  std::string text;
  Language language = Language::Auto;
};

/// The family of processors that the compiler runs on.
#ifdef __aarch64__
inline constexpr Feature own_processor = Feature::aarch64;
#else
inline constexpr Feature own_processor = Feature::x86_64;
#endif

/// How to compile a file.
struct Options {
  std::vector<std::string> include_paths;
  /// `NAME` or `NAME=VALUE`.
  std::vector<std::string> definitions;
  /// The back ends to generate code for; empty means all.
  std::vector<Feature> backends;
  /// Generates this form alone, such as "avx2" or "sm_80", if not empty.
  std::string profile;
  /// Compiles this kernel alone, if not empty.
  std::string entry;
  /// The workgroup size of kernels that declare none.
  std::optional<std::array<uint32_t, 3>> group_size;
  /// The same for single kernels, by name.
  std::map<std::string, std::array<uint32_t, 3>> group_sizes;
  /// The values of specialisation constants, as text, by name or by id.
  std::map<std::string, std::string> constants;
  /// What the handles in `Output::declarations` call the file's `Module`.
  std::string module_symbol = "module";
  /// A folder that keeps compiled kernels between runs, if not empty.
  std::filesystem::path cache;
  /// Whether to fill in `Output::listings`.
  bool listings = false;
  /// Whether the CPU's code is a debug build.
  bool debug = false;
  /// The family of processors that the host program runs on: `x86_64` or `aarch64`.
  Feature processor = own_processor;
};

/// One image in forms for people to read.
struct Listing {
  std::string kernel;
  Feature backend;
  std::string profile;
  /// The LLVM IR that the target was given.
  std::string hub;
  /// PTX, GLSL, or the CPU's vectorised LLVM IR.
  std::string text;
};

/// A compiled file.
struct Output {
  std::vector<bundle::Kernel> kernels;
  /// The types and handles of the generated header, where the front end can say more than reflection does.
  std::string declarations;
  /// The `#include` lines that those need.
  std::string includes;
  /// Every file that was read.
  std::vector<std::string> dependencies;
  std::string warnings;
  std::vector<Listing> listings;
};

/// The indices of all of a file's kernels, or of `entry` alone if it is not empty. Throws `CompileError` if there are
/// none.
std::vector<size_t> select_kernels(const std::vector<std::string>& names, const std::string& entry,
                                   const std::filesystem::path& file);

/// Reads a file. Throws `CompileError` if it cannot.
Source read_source(const std::filesystem::path& file, Language language = Language::Auto);

/// Compiles every kernel of a source. Throws `CompileError` with the diagnostics.
Output compile(Source source, const Options& options = {});

/// The same for a file, in the language that its extension or content shows.
Output compile(const std::filesystem::path& file, const Options& options = {});

}  // namespace treadle::compiler
