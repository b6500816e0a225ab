// A real device behind a back end that fails when it is told to.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

namespace treadle::test {

/// What can fail. `after_submit` is a submission that throws once the driver has it, and `heap` is operator new.
enum class Call { open, allocate, load, submit, after_submit, fence, done, wait, timer, heap };
inline constexpr std::array call_names{"open",  "allocate", "load", "submit", "after_submit",
                                       "fence", "done",     "wait", "timer",  "heap"};

/// How it fails.
enum class Way {
  once,             ///< for want of memory, at that call alone
  short_of_memory,  ///< at that call and each later one of its kind
  lost,             ///< at that call and each later one of any kind, with `DeviceLost`
};
inline constexpr std::array way_names{"once", "short of memory", "lost"};

/// One failure to inject.
struct Injection {
  Call call;
  Way way;
  /// How many such calls succeed first. With none, each kernel's first load fails, and so does the first opening.
  std::optional<size_t> after;
};

/// While it lives, `Device::open(FaultyDevice::name)` gives it. The real device stays open meanwhile.
class FaultyDevice {
 public:
  static constexpr const char* name = "faulty";

  explicit FaultyDevice(const std::string& real_id);
  FaultyDevice(const FaultyDevice&) = delete;
  ~FaultyDevice();

  /// Starts counting calls from zero. Only this thread's use of the heap fails.
  void arm(const Injection& injection);
  /// Ends a failure that has begun. Returns it, if there was one since the last call.
  std::optional<Injection> heal();
  /// Ends it whether or not it has begun, and returns how many failures began since `arm`.
  size_t disarm();
  /// How many calls of a kind there were since `arm`.
  size_t calls(Call call) const { return calls_[static_cast<size_t>(call)]; }

  /// The back ends and fences that are alive. `live_objects` counts memory and programs.
  std::atomic<int> backends = 0, fences = 0;
  /// The programs that have been loaded by the back ends that are alive.
  std::atomic<size_t> programs = 0;

 private:
  class Backend;
  struct Fence;

  /// Counts a call, and says whether and how it fails.
  std::optional<Way> strikes(Call call, const void* subject = nullptr);

  std::mutex mutex_;
  std::optional<Injection> armed_;
  bool has_begun_ = false;
  size_t failures_ = 0;
  std::array<std::atomic<size_t>, call_names.size()> calls_{};
  std::set<const void*> struck_;
};

}  // namespace treadle::test
