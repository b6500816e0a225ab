#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include <treadle/treadle.hpp>

#include "bundle/abi.hpp"
#include "cli/commands.hpp"
#include "cli/operand.hpp"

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
    if (equals == argument.npos) throw Error(fmt::format("'{}' is not of the form NAME=VALUES", argument));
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

// Returns the operands that the kernel writes, each with its buffer.
std::vector<std::pair<Operand*, Buffer<char>>> bind_operands(const Device& device, std::vector<Operand>& operands,
                                                             Arguments& arguments) {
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
    if (std::ranges::any_of(arguments.info().buffers,
                            [&](const BufferInfo& span) { return span.offset == operand.offset && span.writes; }))
      written.emplace_back(&operand, buffer);
  }
  return written;
}

}  // namespace

void run(RunRequest request) {
  Device device = Device::open(request.device);
  request.options.backends = {device.info().backend};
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
  Arguments arguments(module.kernel());
  auto written = bind_operands(device, operands, arguments);
  Commands commands = device.record();
  commands.launch(arguments, threads);
  for (auto& [operand, buffer] : written) commands.read(buffer, operand->bytes);
  device.submit(commands).wait();

  for (const auto& [operand, buffer] : written) {
    fmt::print("{} = {}\n", operand->name, operand->text());
    if (!request.save.empty()) write_npy(request.save / (operand->name + ".npy"), operand->array());
  }
}

}  // namespace treadle::tools
