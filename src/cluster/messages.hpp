// What a pool and its workers say to each other.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace treadle::remote {

/// The head of each message to a worker.
struct Request {
  enum class Kind : uint8_t {
    start,  ///< make the operation from the `Setup` that follows, unless it is made
    run,    ///< run the `count` inputs that follow
    stop,   ///< cancel the runs up to `number`
    close,
  } kind = Kind::run;
  /// Runs count up from 1.
  uint64_t number = 0;
  uint64_t count = 0;
  /// Whether the items change the operation's state, so that none may be tried twice.
  bool stateful = false;

  void serialize(auto& archive) { archive(kind, number, count, stateful); }
};

/// What a worker needs to make its operation.
struct Setup {
  std::string recipe, arguments, backend;
  uint64_t cores = 1;
  std::optional<uint64_t> memory;

  void serialize(auto& archive) { archive(recipe, arguments, backend, cores, memory); }
};

/// Why one item of a run has no output.
struct Setback {
  enum class Kind : uint8_t { invalid, too_large, threw, stopped } kind = Kind::stopped;
  uint64_t item = 0;
  std::string cause;
  /// The memory that it needs, if that is too much.
  uint64_t bytes = 0;

  void serialize(auto& archive) { archive(kind, item, cause, bytes); }
};

/// The head of each answer. The outputs of the items with no setback follow it.
struct Report {
  /// Whether the operation is made and has its device. If not, `error` may say why.
  bool ready = false;
  std::string error;
  /// In the order of their items.
  std::vector<Setback> setbacks;
  double seconds = 0;
  uint64_t free_memory = 0;
  std::string host, device;
  int32_t process = 0, gpu = -1;

  void serialize(auto& archive) { archive(ready, error, setbacks, seconds, free_memory, host, device, process, gpu); }
};

}  // namespace treadle::remote
