// What the `treadle` command does. main.cpp reads the command line into these.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/compiler.hpp"

namespace treadle::tools {

/// `treadle devices`.
void list_devices(bool json);

/// The file that a command works on: C++ source, or a bundle.
struct Input {
  std::filesystem::path file;
  compiler::Options options;
};

/// Compiles or reads the input, keeping only `options.entry` if that is set. Warnings go to standard error.
compiler::Output load(const Input& input);

/// `treadle compile`. An empty `form` asks for a bundle.
void compile(Input input, const std::string& form, std::filesystem::path output);

/// What `treadle run` takes besides its input.
struct RunRequest {
  std::string device;
  std::vector<uint64_t> threads;
  std::vector<uint32_t> group;
  size_t shared_bytes = 0;
  std::filesystem::path save;
  /// Each `NAME=VALUES`.
  std::vector<std::string> arguments;
};

/// `treadle run`.
void run(Input input, const RunRequest& request);

}  // namespace treadle::tools
