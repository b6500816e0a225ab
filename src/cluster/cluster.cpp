#include <treadle/cluster.hpp>

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <random>

#include "cluster/crew.hpp"
#include "cluster/placement.hpp"
#include "cluster/ray_programs.hpp"
#include "runtime/system.hpp"

namespace treadle {
namespace remote {
namespace {

/// Opens the module that links Ray: the one beside this code, or else the one that was built with it.
decltype(&bridge::treadle_join) open_bridge() {
  const std::filesystem::path built = TREADLE_BRIDGE;
  Dl_info here{};
  dladdr(reinterpret_cast<const void*>(&open_bridge), &here);
  const auto beside = std::filesystem::absolute(here.dli_fname).replace_filename(built.filename());
  void* module = dlopen((exists(beside) ? beside : built).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!module) throw Error(std::string("cannot load Ray: ") + dlerror());
  return reinterpret_cast<decltype(&bridge::treadle_join)>(dlsym(module, "treadle_join"));
}

std::string random_token() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(), source());
}

void check(const WorkerOptions& options) {
  const auto require = [](bool holds, const char* name) {
    if (!holds) throw Error(fmt::format("a pool's {} must be more than zero", name));
  };
  require(options.count != 0, "count");
  require(options.cores > 0, "cores");
  require(options.memory != 0, "memory");
  require(options.batch > 0, "batch");
  require(options.attempts > 0, "attempts");
  require(options.item_timeout.value_or(Seconds(1)).count() > 0, "item_timeout");
  require(options.start_timeout.count() > 0, "start_timeout");
}

}  // namespace

/// The inside of a `Cluster`.
class Session : public std::enable_shared_from_this<Session> {
 public:
  /// Calls `set_up`, which calls `join`. Ray's library keeps its settings for the life of the process.
  static std::shared_ptr<Session> open(const std::function<void(Session&)>& set_up) {
    static std::mutex mutex;
    std::lock_guard lock(mutex);
    if (has_joined_) throw InvalidState("a process can join one cluster, once; keep its Cluster and copy that");
    auto session = std::make_shared<Session>();
    set_up(*session);
    close_at_exit(session);
    return session;
  }

  ~Session() { close(); }

  void join(std::string head) {
    address = std::move(head);
    const auto enter = open_bridge();
    has_joined_ = true;
    driver_.reset(enter(address.c_str()));
  }

  AnyWorkerPool start(const std::string& library, const WorkerOptions& options, Setup setup) {
    std::vector<std::unique_ptr<bridge::Actor>> actors;
    for (const Resources& resources : place_workers(nodes(), options))
      actors.push_back(driver_->make_actor(library, {resources.begin(), resources.end()}));
    auto crew = std::make_shared<Crew>(shared_from_this(), options, std::move(setup), std::move(actors));
    std::lock_guard lock(mutex_);
    std::erase_if(crews_, [](const auto& each) { return each.expired(); });
    crews_.push_back(crew);
    return AnyWorkerPool(std::move(crew));
  }

  std::string address;
  std::optional<LocalNodes> local_nodes;

 private:
  // Ray's threads use statics that it makes as it goes, and `exit` destroys those before it calls an earlier handler.
  // The main thread's own objects go before them all.
  static void close_at_exit(const std::shared_ptr<Session>& session) {
    struct Closer {
      ~Closer() {
        if (const auto left = session.lock(); left && getpid() == process) left->close();
      }
      std::weak_ptr<Session> session;
      pid_t process = getpid();
    };
    static const Closer in_any_thread{session};
    if (gettid() == getpid()) [[maybe_unused]]
      thread_local const Closer in_main_thread{session};
  }

  std::vector<Resources> nodes() const {
    if (!driver_) throw InvalidState("the cluster was used after the program began to exit");
    std::vector<Resources> alive;
    driver_->read_nodes([&](const bridge::Amounts& node) { alive.emplace_back(node.begin(), node.end()); });
    return alive;
  }

  void close() {
    std::lock_guard lock(mutex_);
    for (const auto& each : crews_)
      if (const auto crew = each.lock()) crew->close();
    driver_.reset();
    local_nodes.reset();
  }

  static inline bool has_joined_ = false;
  std::unique_ptr<bridge::Driver> driver_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Crew>> crews_;
};

}  // namespace remote

Cluster Cluster::connect(const std::string& address) {
  return Cluster(remote::Session::open([&](remote::Session& session) {
    remote::check_can_join(address);
    session.join(address);
  }));
}

Cluster Cluster::local(const std::vector<LocalNode>& nodes) {
  if (nodes.empty()) throw Error("a local cluster needs at least one node");
  return Cluster(remote::Session::open([&](remote::Session& session) {
    // The token keeps the machine's other users out. Ray's library takes it from the environment, once.
    const std::string given(system::environment("RAY_AUTH_TOKEN")),
        token = given.empty() ? remote::random_token() : given;
    const std::string& address = session.local_nodes.emplace(nodes.front(), token).address();
    if (given.empty()) setenv("RAY_AUTH_TOKEN", token.c_str(), 1);
    // A driver attaches to any node with its own address and dies with it, so it joins while there is only the head.
    session.join(address);
    if (given.empty()) unsetenv("RAY_AUTH_TOKEN");
    session.local_nodes->add(std::span(nodes).subspan(1));
  }));
}

const std::string& Cluster::address() const { return session_->address; }

AnyWorkerPool Cluster::start(const AnyRecipe& recipe, const WorkerOptions& options, std::string arguments) const {
  remote::check(options);
  return session_->start(AnyRecipe::named(recipe.name()).library(), options,
                         {recipe.name(), std::move(arguments), options.backend, options.cores, options.memory});
}

}  // namespace treadle
