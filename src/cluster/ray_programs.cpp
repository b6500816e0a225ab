#include "cluster/ray_programs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "cluster/placement.hpp"
#include "jit/process.hpp"
#include "runtime/system.hpp"

namespace treadle::remote {
namespace {

// The build embeds the scripts of this folder.
constexpr char node_script[] = {
#embed "run_node.py" suffix(, 0)
};
constexpr char check_script[] = {
#embed "check_address.py" suffix(, 0)
};

/// A file descriptor.
struct Descriptor {
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() { reset(); }
  void reset() {
    if (number >= 0) close(std::exchange(number, -1));
  }
  int number = -1;
};

}  // namespace

/// A script with a socket for its standard input. It writes one line there if it succeeds, and ends when that closes.
class PythonProcess {
 public:
  PythonProcess(const char* script, std::vector<std::string> words, std::vector<std::string> settings) {
    const std::string_view chosen = system::environment("TREADLE_RAY_PYTHON");
    words.insert(words.begin(), {std::string(chosen.empty() ? TREADLE_RAY_PYTHON : chosen), "-P", "-c", script});
    const auto name_of = [](std::string_view setting) { return setting.substr(0, setting.find('=')); };
    for (char** inherited = environ; *inherited; ++inherited)
      if (!std::ranges::contains(settings, name_of(*inherited), name_of)) settings.emplace_back(*inherited);

    int ends[2] = {-1, -1};
    output_.number = memfd_create("ray", MFD_CLOEXEC);
    int error = output_.number < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ? errno : 0;
    Descriptor theirs;
    link_.number = ends[0], theirs.number = ends[1];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs.number, STDIN_FILENO);
    for (int stream : {STDOUT_FILENO, STDERR_FILENO})
      posix_spawn_file_actions_adddup2(&actions, output_.number, stream);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    // Ray signals its whole process group when it ends, and a terminal's Ctrl-C is for this program alone.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    if (!error)
      error = posix_spawn(&id_, words[0].c_str(), &actions, &attributes, jit::pointers_to(words).data(),
                          jit::pointers_to(settings).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
      throw Error(fmt::format("cannot start {}: {}; TREADLE_RAY_PYTHON names the Python that has Ray", words[0],
                              std::generic_category().message(error)));
  }

  ~PythonProcess() {
    shutdown(link_.number, SHUT_WR);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  /// Its line. Throws `failure` and the end of its output if it ends without one.
  std::string line(const std::string& failure) const {
    std::string text;
    for (char next = 0; next != '\n';) {
      const ssize_t count = read(link_.number, &next, 1);
      if (count > 0 && next != '\n') text += next;
      if (count == 0 || (count < 0 && errno != EINTR)) throw Error(failure + ": " + last_output());
    }
    return text;
  }

 private:
  std::string last_output() const {
    constexpr off_t most = 2000;
    std::string text(most, '\0');
    const off_t start = std::max<off_t>(lseek(output_.number, 0, SEEK_END) - most, 0);
    text.resize(std::max<ssize_t>(pread(output_.number, text.data(), most, start), 0));
    return text.substr(0, text.find_last_not_of('\n') + 1);
  }

  Descriptor link_, output_;
  pid_t id_ = 0;
};

LocalNodes::LocalNodes(const LocalNode& head, std::string token) : token_(std::move(token)) {
  address_ =
      launch(head, {"--head", "--port=0", "--include-dashboard=false", "--no-monitor"}).line("Ray did not start");
}

// The head goes last, since the others sign off with it.
LocalNodes::~LocalNodes() {
  while (!processes_.empty()) processes_.pop_back();
}

void LocalNodes::add(std::span<const LocalNode> nodes) {
  // One at a time: nodes that start together pick the same names for their sockets.
  for (const LocalNode& node : nodes) launch(node, {"--address=" + address_}).line("a node of Ray did not start");
}

PythonProcess& LocalNodes::launch(const LocalNode& node, std::vector<std::string> arguments) {
  std::vector<DeviceInfo> found;
  if (!node.gpus || (*node.gpus > 0 && !node.gpu_memory)) found = local_gpus();
  const size_t gpus = node.gpus.value_or(found.size());
  const size_t smallest = found.empty() ? 0 : std::ranges::min(found, {}, &DeviceInfo::memory_bytes).memory_bytes;
  arguments.push_back(fmt::format("--num-cpus={}", node.cores.value_or(system::core_count())));
  arguments.push_back(fmt::format("--num-gpus={}", gpus));
  if (const size_t bytes = node.gpu_memory.value_or(smallest); gpus > 0 && bytes > 0)
    arguments.push_back(fmt::format(R"(--resources={{"{}": 1}})", gpu_size_resource(bytes)));
  processes_.push_back(
      std::make_unique<PythonProcess>(node_script, std::move(arguments), std::vector{"RAY_AUTH_TOKEN=" + token_}));
  return *processes_.back();
}

void check_can_join(const std::string& address) {
  PythonProcess(check_script, {address}, {}).line("cannot join the cluster at " + address);
}

}  // namespace treadle::remote
