// The compiler runs as a program of its own: a driver that carries another LLVM would bind to its symbols.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <treadle/future.hpp>

namespace treadle::jit {

/// `words` as the `argv` or `envp` of a new process. It is valid while they are.
inline std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

/// TREADLE_COMPILER, or else treadle-compiler beside this program, in the runtime's installation, or on the PATH.
/// Throws `CompileError` if there is none.
std::filesystem::path compiler_path();

/// Turns this process into the program `words[0]`. Throws `Error` if it cannot.
[[noreturn]] void become(std::vector<std::string> words);

/// A program that reads its input and ends. It starts when a core is free for it, or when it is waited for.
class Process final : public detail::Completion {
 public:
  Process(std::vector<std::string> words, std::string input) : words_(std::move(words)), input_(std::move(input)) {}
  bool ready() override;
  void wait() override;

  /// What it wrote to standard output, once it is ready.
  std::string output;
  /// How it ended and what it wrote to standard error, or why it could not start.
  std::string report;

 private:
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  void start();
  void advance(bool block);

  std::vector<std::string> words_;
  std::string input_;
  std::mutex mutex_;
  std::vector<File> streams_;
  int id_ = 0;
  bool done_ = false;
};

}  // namespace treadle::jit
