// user/KERNEL and bounds/KERNEL: kernels as a user writes them, against other compilers and against themselves
// without bounds checks.
#include <map>
#include <set>

#include "cases.hpp"
#include "checked.treadle.hpp"
#include "unchecked.treadle.hpp"
#include "user/common.hpp"
#include "user/problems.hpp"

namespace treadle::bench {
namespace {

Contender contender_for(const Device& device, std::string name, AnyKernel kernel, const Problem& problem) {
  const UserTask& task = problem.task;
  std::vector<Arguments> copies(task.copies, Arguments(kernel));
  std::vector<Buffer<std::byte>> first(task.arguments.size());
  for (size_t i = 0; i < task.arguments.size(); ++i) {
    const Argument& argument = task.arguments[i];
    size_t offset = kernel.info().parameters[i].offset;
    for (Arguments& copy : copies) {
      if (argument.kind == Argument::Kind::scalar) {
        copy.set_bytes(offset, argument.bytes);
        continue;
      }
      Buffer<std::byte> buffer = device.upload(argument.bytes);
      copy.set_buffer(offset, buffer);
      if (first[i].empty()) first[i] = buffer;
    }
  }
  auto record = [copies, &task](Commands& commands, size_t copy) {
    commands.launch(copies[copy], {task.threads[0], task.threads[1]});
  };
  auto output = [first, &task] {
    return gather_outputs(task, [&](size_t i, std::span<std::byte> bytes) { first[i].read(bytes).wait(); });
  };
  return {std::move(name), recorded(device, task.copies, record), output, problem.output_type};
}

/// One kernel against the best peer, and against its unchecked self.
struct Result {
  Row user, bounds;
};

Result run(const Device& device, const ProblemMaker& maker) {
#define BENCH_ENTRY(name) {#name, {kernels::checked::name, kernels::unchecked::name}},
  static const std::map<std::string, std::pair<AnyKernel, AnyKernel>> handles{BENCH_KERNELS(BENCH_ENTRY)};
#undef BENCH_ENTRY
  Problem problem;
  problem.task.kernel = maker.name;
  std::ranges::replace(problem.task.kernel, '-', '_');
  maker.make(problem, device.info().kind == DeviceKind::discrete);
  size_t bytes = 0;
  for (const Argument& argument : problem.task.arguments) bytes += argument.bytes.size();
  if (problem.memory_bound) problem.task.copies = copies_for(device, bytes);

  auto [checked, unchecked] = handles.at(problem.task.kernel);
  Contenders contenders{contender_for(device, device.profile(checked), checked, problem),
                        contender_for(device, "unchecked", unchecked, problem)};
  add_peers(device, problem.task, contenders);
  for (Contender& contender : contenders) contender.output_type = problem.output_type;
  std::vector<Timing> timings = measure(contenders, problem.task.copies, problem.reference);
  Result result{{"user/" + maker.name, timings[0], fastest(std::span(timings).subspan(2))},
                {"bounds/" + maker.name, timings[0], timings[1]}};
  result.bounds.ours.right &= timings[1].right;
  return result;
}

/// Both families of cases draw on one measurement.
const Result& result_for(const Device& device, const ProblemMaker& maker) {
  static std::map<std::pair<std::string, std::string>, Result> results;
  std::pair key{device.info().id, maker.name};
  if (!results.contains(key)) results.emplace(key, run(device, maker));
  return results.at(key);
}

/// The geometric mean of the times, and the largest error. It has a peer only if every row has.
Row summarize(const std::string& name, const std::vector<Row>& rows) {
  Row mean{name, {.us = 1}, Timing{.us = 1}};
  double share = 1 / static_cast<double>(rows.size());
  std::set<std::string> peers;
  for (const Row& row : rows) {
    mean.ours.us *= std::pow(row.ours.us, share);
    mean.ours.error = std::max(mean.ours.error, row.ours.error);
    mean.ours.right &= row.ours.right;
    if (row.peer && mean.peer) {
      mean.peer->us *= std::pow(row.peer->us, share);
      if (peers.insert(row.peer->name).second) mean.peer->name += (peers.size() > 1 ? " or " : "") + row.peer->name;
    } else {
      mean.peer.reset();
    }
  }
  return mean;
}

}  // namespace

Case user_case(const std::string& name) {
  for (auto [family, row] : {std::pair{"user/", &Result::user}, {"bounds/", &Result::bounds}}) {
    bool typical = name == family + std::string("typical");
    std::vector<ProblemMaker> makers;
    for (const ProblemMaker& maker : problem_makers())
      if (typical ? maker.typical : name == family + maker.name) makers.push_back(maker);
    if (makers.empty()) continue;
    return [name, typical, makers, row = row](const Device& device) {
      std::vector<Row> rows;
      rows.reserve(makers.size() + 1);
      for (const ProblemMaker& maker : makers) rows.push_back(result_for(device, maker).*row);
      if (typical) rows.push_back(summarize(name, rows));
      return rows;
    };
  }
  return {};
}

}  // namespace treadle::bench
