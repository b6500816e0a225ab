// A Metal program launches the kernel itself. What the runtime would put in the block, its header and the addresses of
// buffers, therefore comes from Metal, by way of a local array.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InstIterator.h>

#include <treadle/error.hpp>

#include "bundle/abi.hpp"
#include "compiler/passes/bounds/bounds.hpp"
#include "compiler/target.hpp"
#include "compiler/targets/metal/msl.hpp"

namespace treadle::compiler {
namespace metal {
namespace {

constexpr unsigned header_vectors = sizeof(abi::Header) / 16;

// The entries of a kernel's table of buffers, on every Metal device.
constexpr size_t most_buffers = 31;

// Moves the reads of the block's header, and of what `redirect_addresses` put after its `vectors`, to a local array,
// which it returns. The other reads go to where they lie without the header.
llvm::Value* split_off_header(llvm::Function& function, uint32_t vectors) {
  llvm::IRBuilder<> builder(&function.getEntryBlock().front());
  llvm::Value* header = builder.CreateAlloca(builder.getInt8Ty());
  for (llvm::User* user : llvm::to_vector(function.getArg(0)->users())) {
    auto& element = cast<llvm::GetElementPtrInst>(*user);
    builder.SetInsertPoint(&element);
    const auto* index = dyn_cast<llvm::ConstantInt>(element.getOperand(2));
    const bool in_header = index && index->getZExtValue() < header_vectors;
    const bool is_address = index && index->getZExtValue() >= vectors;
    const uint32_t skipped = in_header ? 0 : is_address ? vectors - header_vectors : header_vectors;
    if (in_header || is_address) element.setOperand(0, header);
    element.setOperand(2, builder.CreateSub(element.getOperand(2), builder.getInt32(skipped)));
  }
  return header;
}

// Each load from a known place in the block, with that place.
std::vector<std::pair<llvm::LoadInst*, uint64_t>> block_loads(llvm::Function& function) {
  std::vector<std::pair<llvm::LoadInst*, uint64_t>> loads;
  for (llvm::Instruction& instruction : llvm::instructions(function))
    if (auto* load = dyn_cast<llvm::LoadInst>(&instruction)) {
      const Location at = locate(load->getPointerOperand());
      const auto* offset = dyn_cast<llvm::ConstantInt>(at.offset);
      if (at.space == Space::block && offset) loads.emplace_back(load, offset->getZExtValue());
    }
  return loads;
}

// Gives each address that the kernel reads, to compare pointers, a vector after the block's end. Returns their buffers.
std::vector<size_t> redirect_addresses(const Unit& unit) {
  std::vector<size_t> addressed;
  for (const auto& [load, offset] : block_loads(unit.function))
    for (const auto [index, buffer] : llvm::enumerate(unit.info.buffers))
      if (const uint64_t within = offset - buffer.offset; within < sizeof(abi::Span::address)) {
        llvm::IRBuilder<> builder(load);
        const uint64_t place = unit.info.block_bytes + 16 * addressed.size() + within;
        load->setOperand(0, builder.CreatePtrAdd(unit.function.getArg(0), builder.getInt64(place)));
        addressed.push_back(index);
      }
  return addressed;
}

[[noreturn]] void refuse(const SourceLine& where, const std::string& message) {
  throw CompileError(fmt::format("{}:{}: error: {}", where.file, where.line, message));
}

}  // namespace

Msl::Msl(const Unit& unit)
    : CDialect(unit, Names().add(unit.info.name), {"constant", "device", "threadgroup", "constant", "thread"},
               "metal::"),
      interface_(interface_of(unit.info)),
      addressed_(redirect_addresses(unit)) {
  for (const bundle::Requirement& requirement : unit.image.requirements)
    if (requirement.feature == Feature::f64 || requirement.feature == Feature::atomic64)
      refuse(requirement.where,
             fmt::format("kernel {} needs {}, which Metal lacks", unit.info.name, name_of(requirement.feature)));
  for (const auto& [load, offset] : block_loads(unit.function))
    asks_dynamic_bytes_ |= offset == offsetof(abi::Header, dynamic_shared_bytes);
  // A fence orders only those accesses that the whole device can see.
  if (llvm::any_of(llvm::instructions(unit.function), llvm::IsaPred<llvm::FenceInst>))
    keywords_.device = "coherent(device) device";
}

std::string Msl::write() {
  std::vector<shader::Array> arrays = prepare({.float_atomics = true, .f16_rounding = true});
  header_ = split_off_header(unit_.function, unit_.info.block_bytes / 16);
  std::erase_if(arrays, [](const shader::Array& array) { return array.root->use_empty(); });
  if (!header_->use_empty()) arrays.push_back({header_, Space::local});
  return shader::print(unit_.function, arrays, *this);
}

std::string Msl::input(const char* type, const std::string& attribute) {
  const std::string declaration = fmt::format("{0} {1} [[{1}]]", type, attribute);
  if (!llvm::is_contained(inputs_, declaration)) inputs_.push_back(declaration);
  return attribute;
}

std::string Msl::group_size() const { return fmt::format("uint3({}u)", fmt::join(unit_.info.group_size, "u, ")); }

std::string Msl::declare(const shader::Array& array, const std::string& name) {
  if (array.root != header_) return CDialect::declare(array, name);
  static_assert(offsetof(abi::Header, dynamic_shared_bytes) == 12 && offsetof(abi::Header, trim) == 16 &&
                offsetof(abi::Header, zero) == 44);
  std::string groups, trim = "uint3(0u)";
  if (unit_.info.whole_groups) {
    groups = input("uint3", "threadgroups_per_grid");
  } else {
    groups = fmt::format("(({} - 1u) / {} + 1u)", input("uint3", "threads_per_grid"), group_size());
    trim = fmt::format("{} * {} - threads_per_grid", groups, group_size());
  }
  // The header's zero holds subgroup operations in their loops, so no compiler may know it.
  const char* zero = unit_.info.whole_groups ? "threadgroups_per_grid.z >> 31" : "0u";
  std::string addresses;
  for (const size_t index : addressed_)
    addresses += fmt::format(", uint4(as_type<uint2>((ulong){} + arguments.{}), 0u, 0u)",
                             interface_.buffers[index].name, interface_.buffers[index].offset);
  return fmt::format("uint4 {}[] = {{uint4({}, {}), uint4({}, 0u), uint4(0u, 0u, 0u, {}), uint4(0u){}}}", name, groups,
                     asks_dynamic_bytes_ ? "dynamic_bytes" : "0u", trim, zero, addresses);
}

std::string Msl::instructions() const {
  std::string text =
      unit_.info.whole_groups
          ? fmt::format("// Dispatch whole threadgroups of {}.\n", fmt::join(unit_.info.group_size, " x "))
          : "// Dispatch exactly as many threads as should run, in threadgroups of any size.\n";
  if (unit_.image.sites.empty()) return text;
  text +=
      "// `fault` is six words, all zero at first. An access out of bounds touches nothing, and sets the first to:\n";
  llvm::raw_string_ostream stream(text);
  for (const auto [index, site] : llvm::enumerate(unit_.image.sites)) {
    stream << "//   " << index + 1 << ": ";
    llvm::printEscapedString(fmt::format("{} at {}:{}", site.name, site.where.file, site.where.line), stream);
    stream << "\n";
  }
  return text;
}

std::string Msl::program(const std::string& body) {
  std::vector<std::string> parameters;
  const auto bind = [&](const std::string& parameter) {
    parameters.push_back(fmt::format("{} [[buffer({})]]", parameter, parameters.size()));
  };
  std::string start;
  for (const auto [index, buffer] : llvm::enumerate(interface_.buffers)) {
    const llvm::Argument& root = *unit_.function.getArg(first_buffer_parameter + index);
    bind(fmt::format("{} {}{}* {}", keywords_.device, root.hasAttribute(const_attribute) ? "const " : "",
                     buffer.element, buffer.name));
    if (!root.use_empty()) start += buffer_start(root, buffer.name + " + arguments." + buffer.offset);
  }
  if (!interface_.members.empty()) {
    file_scope_ += fmt::format("\nstruct alignas(16) {}_arguments {{\n{}}};\n", entry_, interface_.members);
    bind(fmt::format("constant {}_arguments& arguments", entry_));
    start += fmt::format("  constant uint4* {} = (constant uint4*)&arguments;\n", block_words);
  }
  if (!unit_.image.sites.empty()) {
    bind(fmt::format("{} uint* fault", keywords_.device));
    start += buffer_start(*unit_.function.getArg(bounds::claim_parameter), "fault");
  }
  if (asks_dynamic_bytes_) bind("constant uint& dynamic_bytes");
  if (parameters.size() > most_buffers)
    refuse(unit_.info.where, fmt::format("kernel {} needs {} buffers, and Metal has {}", unit_.info.name,
                                         parameters.size(), most_buffers));
  if (has_dynamic_memory_)
    parameters.push_back(fmt::format("threadgroup uint4* {} [[threadgroup(0)]]", dynamic_memory));
  llvm::append_range(parameters, inputs_);

  const auto [x, y, z] = unit_.info.group_size;
  return fmt::format(
      "#include <metal_stdlib>\nusing namespace metal;\n"
      "#pragma METAL fp math_mode(safe)\n#pragma METAL fp contract(off)\n{}\n{}{}kernel void {}(\n    {}) {{\n{}{}}}\n",
      file_scope_, instructions(),
      unit_.info.whole_groups ? fmt::format("[[max_total_threads_per_threadgroup({})]]\n", x * y * z) : "", entry_,
      fmt::join(parameters, ",\n    "), start, body);
}

}  // namespace metal

Target metal_target() {
  return {Feature::metal, {{"portable", {}}}, [](const Unit& unit, const Profile&) {
            unit.image.code = metal::Msl(unit).write();
            return std::string();
          }};
}

}  // namespace treadle::compiler
