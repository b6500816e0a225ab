#include "injection/faulty_device.hpp"

#include <experimental/scope>
#include <utility>

#include <treadle/error.hpp>

#include "injection/heap.hpp"
#include "runtime/discovery.hpp"

namespace treadle::test {
namespace {

FaultyDevice* the_device = nullptr;

[[noreturn]] void raise(Way way) {
  if (way == Way::lost) throw DeviceLost("the device was lost on purpose");
  throw OutOfMemory(FaultyDevice::name, 0);
}

}  // namespace

class FaultyDevice::Backend final : public detail::Backend {
 public:
  Backend(FaultyDevice& device, std::shared_ptr<detail::Backend> real)
      : detail::Backend(real->traits), device_(device), real_(std::move(real)) {
    ++device.backends;
  }
  ~Backend() override { --device_.backends, device_.programs -= programs_; }

  std::unique_ptr<detail::Memory> allocate(size_t bytes, detail::Placement placement) override {
    if (const auto way = device_.strikes(Call::allocate)) return way == Way::lost ? raise(*way), nullptr : nullptr;
    return watched([&] { return real_->allocate(bytes, placement); });
  }

  std::unique_ptr<detail::Program> load(const KernelInfo& info, const bundle::Image& image, uint32_t shared) override {
    check(Call::load, &info);
    auto program = watched([&] { return real_->load(info, image, shared); });
    ++programs_, ++device_.programs;
    return program;
  }

  void submit(const detail::Submission& submission) override {
    check(Call::submit);
    in_turn([&] { real_->submit(submission); });
    check(Call::after_submit);
  }

  std::shared_ptr<detail::Fence> fence() override;

  double seconds_between(const detail::Script& script, uint32_t from, uint32_t to) override {
    check(Call::timer);
    return in_turn([&] { return real_->seconds_between(script, from, to); });
  }

  std::unique_ptr<detail::Backend> open_sibling(const DeviceInfo& info) override {
    auto sibling = call([&] { return real_->open_sibling(info); });
    if (!sibling) return nullptr;
    check(Call::open, &info);
    return std::make_unique<Backend>(device_, std::move(sibling));
  }

  /// Throws if this call is to fail.
  void check(Call kind, const void* subject = nullptr) {
    const auto way = device_.strikes(kind, subject);
    if (!way) return;
    // The runtime frees the memory of a device that it can no longer wait for, and the real one has not stopped.
    if (way != Way::once && (kind == Call::fence || kind == Call::wait)) in_turn([&] { real_->fence()->wait(); });
    raise(*way);
  }

  /// Drivers and their compilers do not survive a heap that fails, so for them it does not.
  template <class Body>
  std::invoke_result_t<Body> call(Body body) {
    if (traits.is_host) return body();
    const std::experimental::scope_exit restore([before = std::exchange(heap_fails, nullptr)] { heap_fails = before; });
    return body();
  }

 private:
  template <class Body>
  std::invoke_result_t<Body> in_turn(Body body) {
    const std::lock_guard lock(mutex_);
    return call(body);
  }

  template <class Make>
  std::invoke_result_t<Make> watched(Make make) {
    auto made = call(make);
    if (made) watch_object(dynamic_cast<const void*>(made.get()));
    return made;
  }

  FaultyDevice& device_;
  std::shared_ptr<detail::Backend> real_;
  std::mutex mutex_;
  std::atomic<size_t> programs_ = 0;
};

struct FaultyDevice::Fence final : detail::Fence {
  Fence(Backend& backend, std::shared_ptr<detail::Fence> real) : backend(backend), real(std::move(real)) {
    ++the_device->fences;
  }
  ~Fence() override { --the_device->fences; }
  bool done() override {
    return backend.check(Call::done), backend.call([&] { return real->done(); });
  }
  void wait() override {
    backend.check(Call::wait), backend.call([&] { real->wait(); });
  }

  Backend& backend;
  std::shared_ptr<detail::Fence> real;
};

std::shared_ptr<detail::Fence> FaultyDevice::Backend::fence() {
  check(Call::fence);
  return std::make_shared<Fence>(*this, in_turn([&] { return real_->fence(); }));
}

FaultyDevice::FaultyDevice(const std::string& real_id) {
  the_device = this;
  detail::Candidate candidate = detail::device_named(real_id);
  // Tensor maps are made by CUDA's own back end, with no call to the interface.
  candidate.info.features.remove(Feature::sm_90a);
  std::shared_ptr real = candidate.open(candidate.info);
  candidate.info.id = name;
  candidate.open = [this, real](DeviceInfo&) {
    if (const auto way = strikes(Call::open)) raise(*way);
    return std::make_unique<Backend>(*this, real);
  };
  detail::stand_in(name, std::move(candidate));
}

FaultyDevice::~FaultyDevice() {
  disarm();
  detail::stand_in(name, {});
}

void FaultyDevice::arm(const Injection& injection) {
  const std::lock_guard lock(mutex_);
  armed_ = injection;
  has_begun_ = false;
  failures_ = 0;
  for (auto& count : calls_) count = 0;
  struck_.clear();
  if (injection.call == Call::heap) heap_fails = [] { return the_device->strikes(Call::heap).has_value(); };
}

std::optional<Injection> FaultyDevice::heal() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(has_begun_, false)) return {};
  return armed_->after ? std::exchange(armed_, {}) : armed_;
}

size_t FaultyDevice::disarm() {
  heap_fails = nullptr;
  const std::lock_guard lock(mutex_);
  armed_.reset();
  has_begun_ = false;
  return failures_;
}

std::optional<Way> FaultyDevice::strikes(Call call, const void* subject) {
  const std::lock_guard lock(mutex_);
  const size_t earlier = calls_[static_cast<size_t>(call)]++;
  if (!armed_) return {};
  const auto [kind, way, after] = *armed_;
  if (has_begun_ && (way == Way::lost || (way == Way::short_of_memory && call == kind))) return way;
  const bool begins = after ? call == kind && earlier == *after
                            : (call == Call::load || call == Call::open) && struck_.insert(subject).second;
  if (!begins) return {};
  has_begun_ = true;
  ++failures_;
  return way;
}

}  // namespace treadle::test
