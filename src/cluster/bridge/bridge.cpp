#include "cluster/bridge/bridge.hpp"

#include <dlfcn.h>
#include <ray/api.h>

#include <csignal>
#include <filesystem>
#include <map>

// Two things that Ray's library exports and its headers lack.
namespace ray {
/// The least level that is logged: 0 for information, 1 for warnings.
struct RayLog {
  static int severity_threshold_;
};
namespace core {
/// Says which GPU a worker has, which Ray tells only those in Python.
struct CoreWorker {
  std::unordered_map<std::string, std::vector<std::pair<int64_t, double>>> GetResourceIDs() const;
};
struct CoreWorkerProcess {
  static CoreWorker& GetCoreWorker();
};
}  // namespace core
}  // namespace ray

namespace treadle::bridge {
namespace {

/// An answer, or a refusal. Ray returns some of its own errors as if they were results, and none of them is a pair.
using Answer = std::pair<std::string, std::string>;

/// The actor's own side.
class Host {
 public:
  static Host* make(const std::string& library) { return new Host(library); }

  Answer handle(const std::string& request) {
    Answer answer{{}, refusal_};
    if (serve_) serve_(request, gpu_, [&](std::string_view bytes) { answer.first = bytes; });
    return answer;
  }

 private:
  explicit Host(const std::string& library) {
    const auto given = ray::core::CoreWorkerProcess::GetCoreWorker().GetResourceIDs();
    if (const auto gpus = given.find("GPU"); gpus != given.end() && !gpus->second.empty())
      gpu_ = static_cast<int>(gpus->second.front().first);
    if (void* loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL))
      serve_ = reinterpret_cast<decltype(serve_)>(dlsym(loaded, "treadle_serve"));
    if (!serve_) refusal_ = dlerror();
  }

  decltype(&treadle_serve) serve_ = nullptr;
  std::string refusal_;
  int gpu_ = -1;
};

RAY_REMOTE(Host::make, &Host::handle);

std::filesystem::path library_of(auto* function) {
  Dl_info info{};
  dladdr(reinterpret_cast<const void*>(function), &info);
  return std::filesystem::absolute(info.dli_fname);
}

class RayReply final : public Reply {
 public:
  explicit RayReply(const ray::ObjectRef<Answer>& result) : results_{result} {}

  bool wait(std::chrono::milliseconds patience) override {
    try {
      return results_[0].ID() == no_result || !ray::Wait(results_, 1, static_cast<int>(patience.count())).ready.empty();
    } catch (const std::exception&) {
      return true;
    }
  }

  void read(const Sink& answer, const Sink& refusal) override {
    std::shared_ptr<Answer> found;
    try {
      if (results_[0].ID() != no_result) found = ray::Get(results_[0], patience_ms);
    } catch (const std::exception&) {
      return;
    }
    if (found) found->second.empty() ? answer(found->first) : refusal(found->second);
  }

 private:
  /// What Ray gives for a request that it could not queue.
  static inline const std::string no_result = std::string(28, '\xff');
  /// The answer is on this node by now, unless memory ran short and it has to be fetched again.
  static constexpr int patience_ms = 60'000;

  std::vector<ray::ObjectRef<Answer>> results_;
};

class RayActor final : public Actor {
 public:
  explicit RayActor(ray::ActorHandle<Host> handle) : handle_(std::move(handle)) {}
  ~RayActor() override { kill(true); }

  std::unique_ptr<Reply> send(std::string_view request) override {
    return std::make_unique<RayReply>(handle_.Task(&Host::handle).Remote(std::string(request)));
  }
  void restart() override { kill(false); }

 private:
  void kill(bool for_good) try {
    handle_.Kill(for_good);
  } catch (const ray::internal::RayException&) {  // NOLINT(bugprone-empty-catch): Ray no longer has it
  }

  ray::ActorHandle<Host> handle_;
};

/// Part of what Python's `ray.nodes` says of each, by its names.
struct NodeRow {
  bool Alive = false;
  std::map<std::string, double> Resources;
  MSGPACK_DEFINE_MAP(Alive, Resources);
};

class RayDriver final : public Driver {
 public:
  explicit RayDriver(const char* address) {
    // Ray would take these from the program, and the handler of uncaught exceptions too.
    std::map<int, struct sigaction> handlers;
    for (int signal : {SIGSEGV, SIGILL, SIGFPE, SIGABRT, SIGTERM, SIGBUS, SIGTRAP})
      sigaction(signal, nullptr, &handlers[signal]);
    const std::terminate_handler on_terminate = std::get_terminate();
    // Until it has opened its log, it writes to standard output.
    ray::RayLog::severity_threshold_ = 1;
    ray::RayConfig config;
    config.address = address;
    config.code_search_path = {library_of(&Host::make)};
    ray::Init(config);
    std::set_terminate(on_terminate);
    for (const auto& [signal, handler] : handlers) sigaction(signal, &handler, nullptr);
  }
  ~RayDriver() override { ray::Shutdown(); }

  void read_nodes(const std::function<void(const Amounts&)>& each) override {
    // The C++ API has no such call, but can call Python's.
    const auto nodes = ray::Task(ray::PyFunction<std::vector<NodeRow>>{"ray", "nodes"}).Remote().Get();
    for (const NodeRow& node : *nodes)
      if (node.Alive) each({node.Resources.begin(), node.Resources.end()});
  }

  std::unique_ptr<Actor> make_actor(std::string_view library, const Amounts& resources) override {
    // Ray's worker program would load the system's libstdc++, which may be older than the one that this program needs.
    const std::string path = library_of(&std::get_terminate).parent_path().string() + ":${LD_LIBRARY_PATH}";
    ray::RuntimeEnv environment;
    environment.Set("env_vars", std::map<std::string, std::string>{{"LD_LIBRARY_PATH", path}});
    auto creator = ray::Actor(Host::make);
    creator.SetMaxRestarts(-1).SetMaxConcurrency(Actor::concurrency).SetRuntimeEnv(environment);
    for (const auto& [name, amount] : resources) creator.SetResource(std::string(name), amount);
    return std::make_unique<RayActor>(creator.Remote(std::string(library)));
  }
};

}  // namespace

Driver* treadle_join(const char* address) { return new RayDriver(address); }

}  // namespace treadle::bridge
