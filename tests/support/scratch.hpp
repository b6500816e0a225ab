// A folder for one test's files.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <string>

namespace treadle::test {

/// A new folder, removed with this object. Its name has a space and an accent, as people's folders do.
class Scratch {
 public:
  Scratch() {
    do path_ = testing::TempDir() + "treadle tést " + std::to_string(std::random_device()());
    while (!std::filesystem::create_directory(path_));
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

  /// Writes a file in the folder, and returns its path.
  std::filesystem::path write(const std::string& name, std::string_view bytes) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

  /// The bytes of a file in the folder, or of one with an absolute path.
  std::string read(const std::filesystem::path& name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(path_ / name, std::ios::binary).rdbuf();
    return bytes.str();
  }

  /// What a shell command did.
  struct Result {
    int status;
    std::string output, errors;
    friend std::ostream& operator<<(std::ostream& stream, const Result& self) {
      return stream << "status " << self.status << ", output " << self.output << ", errors " << self.errors;
    }
  };

#ifndef _WIN32
  /// Runs a shell command in the folder.
  Result run(const std::string& command) const {
    // NOLINTNEXTLINE(bugprone-command-processor): the shell is how users run what is under test
    int status = std::system(("cd '" + path_.string() + "' && { " + command + "\n} >.output 2>.errors").c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".output"), read(".errors")};
  }
#endif

 private:
  std::filesystem::path path_;
};

}  // namespace treadle::test
