// WGSL has no fence. But an atomic's result is back only once the access has taken effect for the whole device, so a
// kernel with fences reaches shared data through atomics alone, and each fence branches on all their results.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/InstIterator.h>

#include "bundle/abi.hpp"
#include "bundle/wgsl.hpp"
#include "compiler/targets/webgpu/wgsl.hpp"

namespace treadle::compiler::webgpu {
namespace {

using llvm::AtomicRMWInst;
using llvm::Instruction;

// The place in the argument block of the buffer that an instruction reaches, if it does.
std::optional<uint32_t> buffer_of(Instruction& instruction) {
  if (!access_of(instruction) || space_of(shader::root_of(instruction)) != Space::device) return std::nullopt;
  return address_offset(cast<llvm::Argument>(shader::root_of(instruction)));
}

// Whether some buffer is reached both before a barrier and after one, and written on either side.
bool has_hazard_across_barriers(llvm::Function& function) {
  llvm::df_iterator_default_set<llvm::BasicBlock*> before, after;
  for (llvm::CallInst* barrier : calls_of(function, Builtin::barrier)) {
    for ([[maybe_unused]] auto* block : llvm::inverse_depth_first_ext(barrier->getParent(), before)) continue;
    for ([[maybe_unused]] auto* block : llvm::depth_first_ext(barrier->getParent(), after)) continue;
  }
  struct Sides {
    bool before, after, written;
  };
  llvm::SmallDenseMap<uint32_t, Sides> buffers;
  for (Instruction& instruction : llvm::instructions(function)) {
    const auto buffer = buffer_of(instruction);
    if (!buffer || *buffer < sizeof(abi::Header)) continue;  // threads pass nothing to each other through a fault
    Sides& sides = buffers[*buffer];
    sides.before |= before.contains(instruction.getParent());
    sides.after |= after.contains(instruction.getParent());
    sides.written |= !isa<llvm::LoadInst>(instruction);
    if (sides.before && sides.after && sides.written) return true;
  }
  return false;
}

const char* operation_of(const Instruction& atomic) {
  if (isa<llvm::LoadInst>(atomic)) return "atomicLoad";
  if (isa<llvm::StoreInst>(atomic)) return "atomicStore";
  if (isa<llvm::AtomicCmpXchgInst>(atomic)) return bundle::wgsl::swap;
  switch (cast<AtomicRMWInst>(atomic).getOperation()) {
    case AtomicRMWInst::Xchg: return "atomicExchange";
    case AtomicRMWInst::And: return "atomicAnd";
    case AtomicRMWInst::Or: return "atomicOr";
    case AtomicRMWInst::Xor: return "atomicXor";
    case AtomicRMWInst::UMin: return "atomicMin";
    case AtomicRMWInst::UMax: return "atomicMax";
    default: return "atomicAdd";
  }
}

}  // namespace

Wgsl::Wgsl(const Unit& unit) : unit_(unit), barriers_order_buffers_(has_hazard_across_barriers(unit.function)) {
  for (Instruction& instruction : llvm::instructions(unit.function)) {
    fences_ |= isa<llvm::FenceInst>(instruction) || builtin_of(instruction) == Builtin::group_fence;
    const auto buffer = buffer_of(instruction);
    if (!buffer || *buffer < sizeof(abi::Header)) continue;
    if (!isa<llvm::StoreInst>(instruction)) read_.insert(*buffer);
    if (!isa<llvm::LoadInst>(instruction)) written_.insert(*buffer);
  }
}

Wgsl::Cells Wgsl::cells_of(llvm::Value& root) const {
  if (space_of(root) != Space::shared) return Cells::whole;
  Cells cells = fences_ ? Cells::atomic : Cells::whole;
  for (Instruction& instruction : llvm::instructions(unit_.function)) {
    if (!access_of(instruction) || &shader::root_of(instruction) != &root) continue;
    if (instruction.isAtomic()) return Cells::atomic;
    if (isa<llvm::StoreInst>(instruction) &&
        cast<llvm::GetElementPtrInst>(instruction.getOperand(1))->getNumIndices() == 3)
      cells = std::max(cells, Cells::words);
  }
  return cells;
}

std::string Wgsl::declare(const shader::Array& array, const std::string& name) {
  if (array.space == Space::block) return block_ = name, "";
  const Cells cells = cells_[array.root] = cells_of(*array.root);
  const uint64_t bytes = array.element->getPrimitiveSizeInBits() / 8;
  std::string element = cells == Cells::atomic  ? "atomic<u32>"
                        : cells == Cells::words ? "u32"
                                                : type_name(*array.element);
  if (cells != Cells::whole && bytes > 4) element = fmt::format("array<{}, {}>", element, bytes / 4);
  if (array.space == Space::local) return fmt::format("var {}: array<{}, {}>", name, element, array.count);
  if (array.space == Space::constant) {
    // A `const` array would be copied wherever it is indexed.
    const auto values = llvm::map_range(array.values, [&](const llvm::Constant* value) { return literal(*value); });
    globals_.insert(fmt::format("var<private> {} = array<{}, {}>({});", name, element, array.count,
                                fmt::join(llvm::to_vector(values), ", ")));
  } else if (array.count != 0) {
    globals_.insert(fmt::format("var<workgroup> {}: array<{}, {}>;", name, element, array.count));
  } else {
    globals_.insert(fmt::format("override {0} = 16u;\nvar<workgroup> {1}: array<{2}, {0} / {3}u>;",
                                bundle::wgsl::dynamic_bytes, name, element, bytes));
  }
  return {};
}

std::string Wgsl::in_buffer(const llvm::Argument&, const std::string& position, Instruction&) { return position; }

// One atomic operation of WGSL's, at the place or the index in a buffer.
std::string Wgsl::word_access(Instruction& access, const std::string& operation, const std::string& place,
                              Operands values) {
  const std::string rest = values.empty() ? "" : fmt::format(", {}", fmt::join(values, ", "));
  if (const auto buffer = buffer_of(access)) {
    const bool awaited = fences_ && read_.contains(*buffer) && written_.contains(*buffer);
    const std::string text = fmt::format(
        "{}({}{})",
        bundle::wgsl::accessor(*buffer, awaited && operation == "atomicStore" ? "atomicExchange" : operation), place,
        rest);
    return awaited ? helper("awaited", {&text, 1}) : text;
  }
  if (operation != bundle::wgsl::swap) return fmt::format("{}(&{}{})", operation, place, rest);
  // Not every implementation lets a function take a pointer to workgroup memory. The array has no vectors.
  const auto [array, index] = llvm::StringRef(place).drop_back().split('[');
  globals_.insert(bundle::wgsl::define_swap(array.str() + "_swap", array.str()));
  return fmt::format("{}_swap({}{})", array.str(), index.str(), rest);
}

std::string Wgsl::atomic(Instruction& instruction, Operands x) {
  if (isa<llvm::FenceInst>(instruction)) return fence();
  if (isa<llvm::StoreInst>(instruction)) return word_access(instruction, "atomicStore", x[1], x.first(1));
  return (instruction.use_empty() ? "_ = " : "") +
         word_access(instruction, operation_of(instruction), x[0], x.subspan(1));
}

std::string Wgsl::access(Instruction& instruction, Operands x) {
  const bool loads = isa<llvm::LoadInst>(instruction);
  const llvm::Type& type = *llvm::getLoadStoreType(&instruction);
  const unsigned words = type.getPrimitiveSizeInBits() / 32;
  const auto buffer = buffer_of(instruction);
  const Cells cells = !buffer                                 ? cells_.lookup(&shader::root_of(instruction))
                      : fences_ && written_.contains(*buffer) ? Cells::atomic
                                                              : Cells::whole;
  if (buffer && cells == Cells::whole)
    return fmt::format("{}({}{})",
                       bundle::wgsl::accessor(*buffer, fmt::format("{}{}", loads ? "load" : "store", words)), x.back(),
                       loads ? "" : ", " + x[0]);
  if (cells == Cells::whole) return Dialect::access(instruction, x);

  std::vector<std::string> parts;
  for (unsigned i = 0; i < words; ++i) {
    const std::string suffix = words == 1 ? "" : fmt::format("[{}]", i), value = x[0] + suffix;
    const std::string place = buffer ? fmt::format("{} * {}u + {}u", x.back(), words, i) : x.back() + suffix;
    if (cells == Cells::atomic)
      parts.push_back(word_access(instruction, operation_of(instruction), place, {&value, loads ? 0U : 1U}));
    else
      parts.push_back(loads ? place : fmt::format("{} = {}", place, value));
  }
  return loads ? fmt::format("{}({})", type_name(type), fmt::join(parts, ", "))
               : fmt::format("{}", fmt::join(parts, "; "));
}

std::string Wgsl::fence() {
  // The branch is never taken, and its access keeps the compiler from dropping it.
  const std::string action =
      written_.empty() ? "" : "_ = " + bundle::wgsl::accessor(*written_.begin(), "atomicOr") + "(0u, 0u); ";
  globals_.emplace(helper_text("awaited"));
  globals_.insert(fmt::format("fn fence() {{\n  if ((arrived & zero()) != 0u) {{ {}}}\n}}", action));
  return "fence()";
}

// Ordering buffers is the dearer kind by far, and few kernels need it unless their arguments alias.
std::string Wgsl::barrier() {
  globals_.insert(fmt::format("fn barrier() {{\n{}  if ({}) {{ storageBarrier(); }}\n  workgroupBarrier();\n}}",
                              fences_ ? "  " + fence() + ";\n" : "",
                              barriers_order_buffers_ ? "true" : bundle::wgsl::aliased));
  return "barrier()";
}

}  // namespace treadle::compiler::webgpu
