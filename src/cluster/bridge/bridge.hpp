// All that Treadle asks of Ray.
//
// Ray's library is built with libstdc++'s old std::string and exports its own gRPC, Abseil and Protocol Buffers. So it
// is linked by one module, built with that string and opened when a cluster is, and no std::string crosses this header.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

namespace treadle::bridge {

/// Is lent some bytes.
using Sink = std::function<void(std::string_view)>;

/// Amounts of Ray's resources, by name.
using Amounts = std::vector<std::pair<std::string_view, double>>;

/// What an actor will answer.
class Reply {
 public:
  virtual ~Reply() = default;
  /// Whether the answer has come, or is known to be lost.
  virtual bool wait(std::chrono::milliseconds patience) = 0;
  /// Calls `answer`, or `refusal` with why the actor's library cannot be loaded, or neither if the answer is lost.
  virtual void read(const Sink& answer, const Sink& refusal) = 0;
};

/// A process that Ray places, and restarts whenever it dies. It ends with this object.
class Actor {
 public:
  /// How many requests it handles at once.
  static constexpr int concurrency = 4;

  virtual ~Actor() = default;
  virtual std::unique_ptr<Reply> send(std::string_view request) = 0;
  virtual void restart() = 0;
};

/// This process as a driver of a cluster, which it leaves with this object.
class Driver {
 public:
  virtual ~Driver() = default;
  /// Calls `each` with all that each living node has.
  virtual void read_nodes(const std::function<void(const Amounts&)>& each) = 0;
  /// An actor that passes requests to the `treadle_serve` of `library` or of its dependencies.
  virtual std::unique_ptr<Actor> make_actor(std::string_view library, const Amounts& resources) = 0;
};

extern "C" {
/// The module's entry. The caller owns the result. Ray aborts the process if it cannot connect.
Driver* treadle_join(const char* address);
/// Answers a request in an actor. `gpu` is the one that Ray gave it, or -1.
void treadle_serve(std::string_view request, int gpu, const Sink& answer);
}

}  // namespace treadle::bridge
