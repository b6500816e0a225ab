// launch/stream, launch/replay and launch/wait: what it costs to start a kernel.
#include <map>

#include "add.treadle.hpp"
#include "cases.hpp"
#include "random.hpp"

namespace treadle::bench {
namespace {

using Kind = LaunchTask::Kind;

/// One workgroup on any device.
constexpr size_t threads = 32;

Row run(const Device& device, const std::string& name, Kind kind) {
  Random random(1);
  LaunchTask task;
  task.kind = kind;
  task.a = random.values(threads);
  task.b = random.values(threads);
  Buffer<float> a = device.upload(task.a), b = device.upload(task.b);
  Buffer<float> out = device.upload(Bytes(threads * sizeof(float), std::byte{poison})).as<float>();

  auto record = [&](Commands& commands, size_t) { commands.launch(kernels::add, threads, a, b, out); };
  auto launch = [&](size_t) {
    Commands commands = device.record();
    record(commands, 0);
    if (kind == Kind::wait)
      device.submit(commands).wait();
    else
      device.submit(commands);
  };
  Contender ours{"", recorded(device, 1, record), [&] { return bytes_of(out.read().get()); }};
  if (kind != Kind::replay) ours.prepare = in_turn(1, launch, [&] { device.wait(); });
  Contenders contenders{ours};
  add_peers(device, task, contenders);

  std::vector<Timing> timings = measure(contenders, 1, {[&](size_t i) { return double{task.a[i]} + task.b[i]; }});
  return {name, timings[0], fastest(std::span(timings).subspan(1))};
}

}  // namespace

Case launch_case(const std::string& name) {
  const std::map<std::string, Kind> kinds{
      {"launch/stream", Kind::stream}, {"launch/replay", Kind::replay}, {"launch/wait", Kind::wait}};
  if (!kinds.contains(name)) return {};
  return [name, kind = kinds.at(name)](const Device& device) { return std::vector{run(device, name, kind)}; };
}

}  // namespace treadle::bench
