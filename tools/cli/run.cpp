#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include <treadle/cross_check.hpp>
#include <treadle/treadle.hpp>

#include "bundle/abi.hpp"
#include "bundle/files.hpp"
#include "cli/commands.hpp"
#include "operands/operand.hpp"

namespace treadle::tools {
namespace {

std::string joined_names(const auto& items, auto name) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(name(item));
  return fmt::to_string(fmt::join(names, ", "));
}

std::vector<Operand> parse_operands(const KernelInfo& kernel, const std::vector<std::string>& arguments) {
  std::vector<Operand> operands = operands_of(kernel);
  std::string usage =
      kernel.name + " takes " + joined_names(operands, [](const Operand& operand) { return operand.name; });
  std::set<std::string> given;
  for (std::string_view argument : arguments) {
    size_t equals = argument.find('=');
    if (equals == argument.npos)
      throw Error(fmt::format("'{}' is not of the form NAME=VALUES, such as a=1,2,3", argument));
    std::string name(argument.substr(0, equals));
    auto operand = std::ranges::find(operands, name, &Operand::name);
    if (operand == operands.end()) throw Error(fmt::format("there is no argument '{}': {}", name, usage));
    if (!given.insert(name).second) throw Error(fmt::format("argument '{}' is given twice", name));
    try {
      operand->parse(argument.substr(equals + 1));
    } catch (const Error& error) {
      throw Error(fmt::format("argument '{}': {}", name, error.what()));
    }
  }
  for (const Operand& operand : operands)
    if (!given.contains(operand.name)) throw Error(fmt::format("argument '{}' is missing: {}", operand.name, usage));
  return operands;
}

// An mdspan's extents, then the strides that make its last axis contiguous.
std::vector<uint64_t> dense_layout(const std::vector<size_t>& shape) {
  std::vector<uint64_t> layout(shape.begin(), shape.end());
  layout.resize(2 * shape.size(), 1);
  for (size_t axis = shape.size() - 1; axis-- > 0;)
    layout[shape.size() + axis] = layout[shape.size() + axis + 1] * shape[axis + 1];
  return layout;
}

bool is_written(const Operand& operand, const KernelInfo& info) {
  return operand.is_buffer() && std::ranges::any_of(info.buffers, [&](const BufferInfo& span) {
           return span.offset == operand.offset && span.writes;
         });
}

// Returns the operands as the kernel leaves them.
std::vector<Operand> run_on(const Device& device, AnyKernel kernel, const Grid& threads,
                            std::vector<Operand> operands) {
  Arguments arguments(kernel);
  std::vector<std::pair<Operand*, Buffer<char>>> written;
  for (Operand& operand : operands) {
    if (!operand.is_buffer()) {
      arguments.set_bytes(operand.offset, std::as_bytes(std::span(operand.bytes)));
      continue;
    }
    Buffer<char> buffer = device.upload(operand.bytes);
    arguments.set_buffer(operand.offset, buffer);
    if (operand.type.kind == TypeInfo::Kind::mdspan) {
      std::vector<uint64_t> layout = dense_layout(operand.shape);
      arguments.set_bytes(operand.offset + sizeof(abi::Span), std::as_bytes(std::span(layout)));
    }
    if (is_written(operand, kernel.info())) written.emplace_back(&operand, buffer);
  }
  Commands commands = device.record();
  commands.launch(arguments, threads);
  for (auto& [operand, buffer] : written) commands.read(buffer, operand->bytes);
  device.submit(commands).wait();
  return operands;
}

// Gives a line on each device, and the results of the first that ran. Returns how many devices were wrong.
size_t check_on(const std::vector<DeviceInfo>& devices, AnyKernel kernel, const Grid& threads,
                std::vector<Operand>& operands, std::string& lines) {
  std::optional<CheckReport> report;
  CrossCheck check = cross_check().value_or(CrossCheck::testing());
  check.share = 1;
  check.throws = false;
  check.on_report = [&](const CheckReport& made) { report = made; };
  set_cross_check(check);

  std::vector<std::vector<Operand>> results;
  size_t wrong = 0;
  for (const DeviceInfo& device : devices) {
    std::string verdict = "skipped: " + device.skipped;
    try {
      report.reset();
      if (device.usable) {
        std::vector<Operand> result = run_on(Device::open(device.id), kernel, threads, operands);
        if (results.empty()) results.push_back(std::move(result));
        verdict = report ? report->summary() : "ran";
        wrong += report && report->is_wrong();
      }
    } catch (const Unsupported& error) {
      verdict = std::string("skipped: ") + error.what();
    } catch (const Error& error) {
      verdict = std::string("failed: ") + error.what();
      ++wrong;
    }
    lines += fmt::format("{}: {}\n", device.id, verdict);
  }
  if (results.empty()) throw Error("no device ran " + kernel.info().name + "\n" + lines.substr(0, lines.size() - 1));
  operands = std::move(results[0]);
  return wrong;
}

}  // namespace

void run(RunRequest request) {
  std::optional<Device> device;
  if (!request.check || !request.device.empty()) device = Device::open(request.device);
  const std::vector<DeviceInfo> devices = device ? std::vector{device->info()} : Device::list();
  std::set<std::string> backends;
  if (request.check || cross_check()) backends.insert("cpu");
  for (const DeviceInfo& info : devices)
    if (info.usable) backends.insert(info.backend);
  request.options.backends.assign(backends.begin(), backends.end());
  Module module = compile_file(request.file, request.language, request.entry, request.options).get();
  if (std::vector<AnyKernel> all = module.kernels(); all.size() > 1)
    throw Error("choose a kernel with --entry: " + joined_names(all, [](AnyKernel one) { return one.info().name; }));
  const KernelInfo& info = module.kernel().info();
  Grid threads = Grid(request.threads[0], request.threads[1], request.threads[2]).with_shared(request.shared_bytes);
  threads.group = request.options.group_size.value_or(threads.group);
  if (request.options.group_size && info.group_size != threads.group)
    throw Error(
        fmt::format("--group cannot change {}, whose group is already {}", info.name, fmt::join(info.group_size, ",")));
  if (info.group_guessed && !request.options.group_size)
    throw Error(info.name + " depends on the size of its workgroup; give that with --group");

  std::vector<Operand> operands = parse_operands(info, request.arguments);
  if (!request.save.empty()) std::filesystem::create_directories(request.save);
  std::string verdicts;
  size_t wrong = 0;
  if (request.check)
    wrong = check_on(devices, module.kernel(), threads, operands, verdicts);
  else
    operands = run_on(*device, module.kernel(), threads, std::move(operands));

  for (const Operand& operand : operands) {
    if (!is_written(operand, info)) continue;
    fmt::print("{} = {}\n", operand.name, operand.text());
    if (!request.save.empty()) write_file(request.save / (operand.name + ".npy"), to_npy(operand.array()));
  }
  fmt::print("{}", verdicts);
  std::fflush(stdout);
  if (wrong != 0) throw Error(fmt::format("{} was wrong on {} of the devices", info.name, wrong));
}

}  // namespace treadle::tools
