// A device that runs the CPU's code in memory of its own, as a GPU would, and fails when it is told to.
#pragma once

#include <gmock/gmock.h>

#include <atomic>
#include <functional>
#include <string>

#include <treadle/error.hpp>

#include "runtime/discovery.hpp"
#include "runtime/lifetime.hpp"
#include "runtime/queue.hpp"
#include "support/outcomes.hpp"

namespace treadle::test {

/// While it lives, `Device::open(name)` gives it.
class FakeGpu {
  struct Fence final : detail::Fence {
    bool done() override { return true; }
    void wait() override {}
  };

  struct Backend final : detail::Backend {
    Backend(FakeGpu& fake, std::unique_ptr<detail::Backend> cpu)
        : detail::Backend({}), fake(fake), cpu(std::move(cpu)) {}
    std::unique_ptr<detail::Memory> allocate(size_t bytes, detail::Placement placement) override {
      return fake.is_full && placement == detail::Placement::device ? nullptr : cpu->allocate(bytes, placement);
    }
    std::unique_ptr<detail::Program> load(const KernelInfo& info, const bundle::Image& image,
                                          uint32_t shared) override {
      return cpu->load(info, image, shared);
    }
    void submit(const detail::Submission& submission) override {
      ++fake.submissions;
      if (fake.on_submit) fake.on_submit(submission.script);
      cpu->submit(submission);
    }
    std::shared_ptr<detail::Fence> fence() override { return std::make_shared<Fence>(); }
    double seconds_between(const detail::Script&, uint32_t, uint32_t) override { return 0; }

    FakeGpu& fake;
    std::unique_ptr<detail::Backend> cpu;
  };

  static std::shared_ptr<detail::Queue> open(FakeGpu& fake, const std::string& name) {
    detail::Candidate cpu = detail::discover_cpu()[0];
    cpu.info.id = cpu.info.backend = name;
    cpu.info.kind = DeviceKind::discrete;
    auto backend = std::make_unique<Backend>(fake, cpu.open(cpu.info));
    return detail::share_queue(name, {}, std::make_shared<detail::Queue>(cpu.info, std::move(backend)));
  }

 public:
  explicit FakeGpu(const std::string& name) : device(open(*this, name)) {}

  std::atomic<bool> is_full = false;
  std::atomic<int> submissions = 0;
  std::function<void(detail::Script&)> on_submit;
  const Device device;
};

}  // namespace treadle::test
