// A recording with launches to check runs in pieces, each of which has copies of memory around those launches.
#include <list>

#include <treadle/device.hpp>
#include <treadle/error.hpp>

#include "orchestrate/checked_launch.hpp"
#include "orchestrate/cross_check.hpp"
#include "orchestrate/execute.hpp"

namespace treadle::detail {
namespace {

/// A piece ends once its copies take this much, which the pool of pinned memory then keeps for the next.
constexpr size_t piece_copy_bytes = size_t{64} << 20;

/// Where the launch that starts at `first` ends: one that is too large for the device is several commands.
size_t end_of_launch(Recording& recording, size_t first) {
  size_t end = first + 1;
  for (size_t next = end; next < recording.commands.size(); ++next) {
    if (std::holds_alternative<Stamp>(recording.commands[next].action)) continue;
    const auto* launch = std::get_if<Launch>(&recording.commands[next].action);
    if (!launch || launch->counts.bytes != 0 ||
        reinterpret_cast<const abi::Header*>(recording.block(launch->block))->first_group == std::array<uint32_t, 3>{})
      break;
    end = next + 1;
  }
  return end;
}

class CheckedSubmission {
 public:
  CheckedSubmission(Queue& queue, Recording& recording, const CrossCheck& check)
      : queue_(queue), recording_(recording), check_(check) {}

  /// Draws the launches to check. Returns whether any needs more than a plain run.
  bool choose() {
    for (size_t first = 0, last = 0; first < recording_.commands.size(); first = last) {
      const auto* launch = std::get_if<Launch>(&recording_.commands[first].action);
      last = launch ? end_of_launch(recording_, first) : first + 1;
      if (!launch || !is_sampled(*launch->program, check_.share)) continue;
      CheckedLaunch checked(queue_, recording_, first, last, check_);
      if (checked.runs())
        chosen_.push_back({first, last, std::move(checked)});
      else if (const auto report = checked.report())
        deliver(check_, *report);
    }
    return !chosen_.empty();
  }

  Future<> run() {
    std::vector<double> times(recording_.timestamps);
    for (size_t index = 0; index < recording_.commands.size();) {
      if (const auto* stamp = std::get_if<Stamp>(&recording_.commands[index].action)) {
        finish_piece();
        times[stamp->index] = seconds_;
        ++index;
      } else if (!chosen_.empty() && chosen_.front().first == index) {
        index = chosen_.front().last;
        chosen_.front().launch.record(*piece_);
        recorded_.splice(recorded_.end(), chosen_, chosen_.begin());
        if (piece_->staged_bytes >= piece_copy_bytes) finish_piece();
      } else {
        append_commands(queue_, *piece_, recording_, index, index + 1);
        ++index;
      }
    }
    finish_piece();
    recording_.deliver();
    recording_.checked_times = std::move(times);
    if (wrong_) throw WrongResult(std::move(*wrong_));
    return done_;
  }

 private:
  struct Chosen {
    size_t first, last;
    CheckedLaunch launch;
  };

  void finish_piece() {
    if (piece_->commands.empty()) return;
    const Stopwatch watch;
    done_ = queue_.submit(std::exchange(piece_, queue_.record()), done_);
    // What a launch that faults has written is unspecified. The fault itself is for the user to wait for.
    const bool faulted = queue_.drain() != nullptr;
    seconds_ += watch.seconds();
    for (Chosen& chosen : recorded_) {
      const auto report = faulted ? std::nullopt : chosen.launch.report();
      if (report) deliver(check_, *report);
      if (report && report->is_wrong() && check_.throws && !wrong_) wrong_ = report;
    }
    recorded_.clear();
  }

  Queue& queue_;
  Recording& recording_;
  const CrossCheck& check_;
  std::list<Chosen> chosen_, recorded_;
  std::shared_ptr<Recording> piece_ = queue_.record();
  Future<> done_;
  double seconds_ = 0;
  std::optional<CheckReport> wrong_;
};

}  // namespace

Future<> submit_checked(Queue& queue, const std::shared_ptr<Recording>& recording) {
  if (!is_cross_checking()) return queue.submit(recording);
  const std::optional<CrossCheck> check = cross_check();
  if (check && !(queue.traits.is_host && check->repeats == 0)) {
    // Threads may submit one recording at once, so this works on a copy, with the values that its `Param`s have now.
    const std::shared_ptr<Recording> copy = queue.copy_of(*recording);
    if (CheckedSubmission submission(queue, *copy, *check); submission.choose()) {
      Future<> done = submission.run();
      queue.set_times(*recording, std::move(copy->checked_times));
      return done;
    }
  }
  return queue.submit(recording);
}

}  // namespace treadle::detail

namespace treadle {

Future<> Device::submit(const Commands& commands) const {
  if (commands.queue_ != queue_)
    throw ShapeError("submit", "commands", commands.queue_ ? "were recorded for another device" : "were moved from");
  return detail::submit_checked(*queue_, commands.recording_);
}

}  // namespace treadle
