// An operation that does as it is told, and says where it did.
#pragma once

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include <treadle/cluster.hpp>

namespace treadle::test {

/// What to do before answering.
struct Order {
  enum Act { nothing, nap, count, keep, need, be_invalid, fail, fail_once, crash, lose_device_once, await, hang };
  int64_t value = 0;
  Act act = nothing;
  /// A file that is made on arrival.
  std::string mark;
  /// Comes back as it is.
  std::vector<float> load;

  void serialize(auto& archive) { archive(value, act, mark, load); }
};

struct Receipt {
  int64_t value = 0;
  /// The worker's process, and its node's.
  int process = 0, node = 0;
  size_t batch = 0;
  int initializations = 0, warm_ups = 0;
  std::vector<float> load;

  void serialize(auto& archive) { archive(value, process, node, batch, initializations, warm_ups, load); }
};

/// What a probe makes of a value.
inline int64_t answer_to(int64_t value) { return value * value + 1; }

/// Holds `resident` bytes of its device, and makes the file `closed` when it is.
class Probe final : public Operation<Order, Receipt> {
 public:
  Probe(Device device, size_t resident, std::string closed)
      : Operation("probe"), device_(std::move(device)), resident_(resident), closed_(std::move(closed)) {}
  ~Probe() override { close(); }

  Validation validate(const Order& order) const override {
    return order.act == Order::be_invalid ? Validation{"told to be", {"invalid"}} : Validation{};
  }
  MemoryRequirements memory_requirements(const Order& order) const override {
    return {.working = order.act == Order::need ? static_cast<size_t>(order.value) : 0};
  }

 private:
  void on_initialize(std::stop_token) override { ++initializations_, weights_ = device_.buffer<std::byte>(resident_); }
  void on_warm_up(std::stop_token) override { ++warm_ups_; }
  void on_close() override { std::ofstream{closed_}; }

  std::vector<Receipt> on_execute_batch(const std::vector<Order>& orders, std::stop_token stop) override {
    std::vector<Receipt> receipts = Operation::on_execute_batch(orders, stop);
    for (Receipt& receipt : receipts) receipt.batch = orders.size();
    return receipts;
  }

  Receipt on_execute(const Order& order, std::stop_token stop) override {
    using namespace std::chrono_literals;
    const bool first = !order.mark.empty() && !std::filesystem::exists(order.mark);
    if (first) std::ofstream{order.mark};
    if (order.act == Order::nap) std::this_thread::sleep_for(100us);
    if (order.act == Order::keep) kept_ = device_.buffer<std::byte>(order.value);
    if (order.act == Order::fail || (order.act == Order::fail_once && first)) throw Error("told to fail");
    if (order.act == Order::crash) std::raise(SIGKILL);
    if (order.act == Order::lose_device_once && first) throw DeviceLost("told to lose it");
    for (; order.act == Order::await; std::this_thread::sleep_for(2ms)) throw_if_cancelled(stop);
    while (order.act == Order::hang) std::this_thread::sleep_for(1s);
    const int64_t value = order.act == Order::count ? total_ += order.value : answer_to(order.value);
    return {value, getpid(), getppid(), 1, initializations_, warm_ups_, order.load};
  }

  Device device_;
  size_t resident_;
  std::string closed_;
  std::optional<Buffer<std::byte>> weights_, kept_;
  int64_t total_ = 0;
  int initializations_ = 0, warm_ups_ = 0;
};

inline const Recipe<Probe, size_t, std::string> probe("probe");

using Probes = WorkerPool<Order, Receipt>;

}  // namespace treadle::test
