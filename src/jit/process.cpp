#include "jit/process.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include <treadle/error.hpp>

#include "runtime/system.hpp"

namespace treadle::jit {
namespace {

std::atomic<uint32_t> running = 0;

std::string cannot_start(const std::string& program, int error) {
  return "cannot start " + program + ": " + std::generic_category().message(error);
}

std::string contents(std::FILE* file) {
  std::string bytes(std::max<off_t>(lseek(fileno(file), 0, SEEK_END), 0), '\0');
  bytes.resize(std::max<ssize_t>(pread(fileno(file), bytes.data(), bytes.size(), 0), 0));
  return bytes;
}

}  // namespace

void become(std::vector<std::string> words) {
  execv(words[0].c_str(), pointers_to(words).data());
  throw Error(cannot_start(words[0], errno));
}

// The standard streams are files in memory: unlike pipes they need no reader, and unlike /tmp they are always writable.
void Process::start() {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int error = 0;
  for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    int file = memfd_create("treadle", MFD_CLOEXEC);
    streams_.emplace_back(file < 0 ? nullptr : fdopen(file, "r+"), std::fclose);
    if (!error) error = streams_.back() ? posix_spawn_file_actions_adddup2(&actions, file, stream) : errno;
  }
  if (!error && (std::fwrite(input_.data(), 1, input_.size(), streams_[0].get()) != input_.size() ||
                 std::fseek(streams_[0].get(), 0, SEEK_SET) != 0))
    error = errno;
  if (!error) error = posix_spawn(&id_, words_[0].c_str(), &actions, nullptr, pointers_to(words_).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error)
    report = cannot_start(words_[0], error), done_ = true;
  else
    ++running;
}

void Process::advance(bool block) {
  if (!done_ && id_ == 0 && (block || running < system::core_count())) start();
  if (done_ || id_ == 0) return;
  // A program that ignores SIGCHLD gets no status, and the output tells all that matters.
  int status = 0, found = 0;
  while ((found = waitpid(id_, &status, block ? 0 : WNOHANG)) < 0 && errno == EINTR) continue;
  if (found == 0) return;
  --running;
  done_ = true;
  output = contents(streams_[1].get());
  report = words_[0] + (WIFSIGNALED(status) ? " was ended by signal " + std::to_string(WTERMSIG(status))
                                            : " exited with status " + std::to_string(WEXITSTATUS(status)));
  if (std::string errors = contents(streams_[2].get()); !errors.empty()) report += ":\n" + errors;
  streams_.clear();
}

bool Process::ready() {
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock) advance(false);
  return lock && done_;
}

void Process::wait() {
  std::lock_guard lock(mutex_);
  advance(true);
}

}  // namespace treadle::jit
