// What the `treadle` command does. main.cpp reads the command line into these.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <treadle/compile.hpp>

namespace treadle::tools {

/// `treadle devices`.
void list_devices(bool json);

/// What `treadle run` takes.
struct RunRequest {
  std::filesystem::path file;
  Language language = Language::Auto;
  std::string entry;
  CompileOptions options;
  std::string device;
  std::array<uint64_t, 3> threads{};
  size_t shared_bytes = 0;
  std::filesystem::path save;
  /// Whether to run on every device, and compare each with the CPU.
  bool check = false;
  /// Each `NAME=VALUES`.
  std::vector<std::string> arguments;
};

/// `treadle run`.
void run(RunRequest request);

}  // namespace treadle::tools
