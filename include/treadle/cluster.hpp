// Runs operations on many machines, through Ray. Link treadle::cluster.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include <treadle/cluster/recipe.hpp>
#include <treadle/cluster/worker_pool.hpp>

namespace treadle {

/// The insides of clusters.
namespace remote {
class Session;
}

/// A node to start on this machine. What is left out is what the machine has.
struct LocalNode {
  std::optional<size_t> cores, gpus;
  /// The bytes that each GPU has.
  std::optional<size_t> gpu_memory;
};

/// This process's place in a Ray cluster, which lasts until its copies and its pools are gone. A process has one, once.
class Cluster {
 public:
  /// Joins the cluster whose head is at HOST:PORT. This machine must be one of its nodes.
  static Cluster connect(const std::string& address);
  /// Starts a cluster that listens on loopback alone, and ends with this process at the latest.
  static Cluster local(const std::vector<LocalNode>& nodes = {LocalNode{}});

  /// The head's HOST:PORT.
  const std::string& address() const;

  /// Starts workers that each make the recipe's operation from `arguments`, initialise it and warm it up. Waits for
  /// them all, and throws the cause if one cannot start.
  template <class Op, class... Arguments>
  auto workers(const Recipe<Op, Arguments...>& recipe, const WorkerOptions& options = {},
               const std::type_identity_t<Arguments>&... arguments) const {
    return WorkerPool<typename Op::Input, typename Op::Output>(start(recipe, options, remote::encode(arguments...)));
  }

 private:
  explicit Cluster(std::shared_ptr<remote::Session> session) : session_(std::move(session)) {}
  AnyWorkerPool start(const AnyRecipe& recipe, const WorkerOptions& options, std::string arguments) const;

  std::shared_ptr<remote::Session> session_;
};

}  // namespace treadle
