// start/add and compile/add: whole processes, from their start to their exit.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include <treadle/error.hpp>

#include "cases.hpp"

namespace treadle::bench {

void run_program(std::vector<std::string> command, std::string setting) {
  std::vector<char*> arguments, environment{setting.data()};
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  for (char** entry = environ; environment.back() != nullptr; ++entry) environment.push_back(*entry);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  int status = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0 || waitpid(child, &status, 0) != child || status != 0) throw Error(command[0] + " failed");
}

namespace {

/// No row if the program is not there, as in a kit.
std::vector<Row> time_program(const std::string& name, const std::vector<std::string>& command,
                              const std::string& setting, size_t runs) {
  if (!std::filesystem::exists(command[0])) return {};
  std::vector<double> times(runs);
  for (double& us : times) us = microseconds([&] { run_program(command, setting); });
  return {{name, {.us = median(times)}}};
}

}  // namespace

Case process_case(const std::string& name) {
  if (name == "start/add")
    return [name](const Device& device) {
      return time_program(name, {program_folder() / "add"}, "TREADLE_DEVICE=" + device.info().id, 15);
    };
  if (name == "compile/add")
    return [name](const Device&) {
      std::filesystem::path folder = program_folder();
      return time_program(name, {folder / "treadle", "compile", TREADLE_ADD_KERNEL, "-o", folder / "../add.treadle"},
                          "TREADLE_CACHE_DIR=", 3);
    };
  return {};
}

}  // namespace treadle::bench
