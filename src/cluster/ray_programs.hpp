// Ray's nodes are Python programs, which this starts and ends.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <treadle/cluster.hpp>

namespace treadle::remote {

class PythonProcess;

/// The nodes of a cluster on this machine, which end with this object or with this process.
class LocalNodes {
 public:
  /// Starts the head. `token` is what the cluster will ask of those who join it.
  LocalNodes(const LocalNode& head, std::string token);
  ~LocalNodes();

  const std::string& address() const { return address_; }
  /// Starts more nodes, and waits for them.
  void add(std::span<const LocalNode> nodes);

 private:
  PythonProcess& launch(const LocalNode& node, std::vector<std::string> arguments);

  std::string token_, address_;
  std::vector<std::unique_ptr<PythonProcess>> processes_;
};

/// Throws the reason if this process could not join the cluster at `address`, which Ray's library would abort for.
void check_can_join(const std::string& address);

}  // namespace treadle::remote
