// The devices that an orchestrator may use.
#pragma once

#include <array>
#include <chrono>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <treadle/orchestrator.hpp>

#include "runtime/queue.hpp"

namespace treadle::detail {

/// Why a device, or a kernel on it, cannot be used.
struct Failure {
  /// The exception that is being handled.
  static Failure of(const std::exception& error) { return {std::current_exception(), error.what()}; }
  explicit operator bool() const { return error != nullptr; }

  std::exception_ptr error;
  std::string text;
};

/// A device that is known by name, and opened only when it is wanted. Its dispatcher's lock guards it.
struct Candidacy {
  enum class Role : uint8_t {
    listed,   ///< one to choose from
    scout,    ///< a back end's first real device, if it has one, for kernels that no GPU before it can run
    reserve,  ///< only for calls that name it
  };
  /// A queue of the device's, for one call at a time if there are enough.
  struct Lane {
    std::shared_ptr<Queue> queue;
    size_t users = 0;
  };

  Candidacy(std::string name, Role role) : name(std::move(name)), role(role), is_cpu(this->name == "cpu") {}

  /// Opens the device, and gives the names of its back end's others if it is a scout. Needs no lock.
  std::shared_ptr<Queue> open(std::vector<std::string>& others) const;
  /// Whether the program has already started its driver.
  bool is_started() const;
  /// Whether `kernel` has a form for its back end, as far as can be told without opening it.
  bool may_run(const Decoded& kernel) const;
  /// The least used lane. Calls in different lanes overlap their copies with each other's kernels.
  Lane& free_lane();
  /// Has it passed over for a while, for jobs of `bytes` or more. `error` is being handled.
  void set_full(const std::exception& error, double bytes);
  DeviceUse usage() const;
  /// Gives up its queues, and keeps their figures.
  std::vector<std::shared_ptr<Queue>> take_queues();
  /// If it was lost and the program has since opened it anew, has it used again.
  void find_again();

  const std::string name;
  const Role role;
  const bool is_cpu;
  /// Held, without the dispatcher's lock, while the device or one of its lanes is being opened.
  std::mutex opening;
  std::shared_ptr<Queue> queue;
  std::array<Lane, 4> lanes;
  /// Set once it could not be opened, or was lost.
  Failure failure;
  /// Set for a while, and for jobs of `full_bytes` or more, once one did not fit.
  Failure full;
  double full_bytes = 0;
  std::chrono::steady_clock::time_point full_until;
  /// The time that it might have saved while it was not open.
  double missed = 0;
  /// The calls that it has now, and what they should take.
  size_t running = 0;
  double pending = 0;
  /// Its `device` is set once it has been closed.
  DeviceUse use;
};

/// Another queue on `queue`'s device, or that one if its back end has no others.
std::shared_ptr<Queue> open_lane(const std::shared_ptr<Queue>& queue);

}  // namespace treadle::detail
