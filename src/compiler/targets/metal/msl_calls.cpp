// Each function here is from the standard library in the language's specification.
#include <fmt/format.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/targets/metal/msl.hpp"

namespace treadle::compiler::metal {
namespace {

namespace Intrinsic = llvm::Intrinsic;

constexpr const char* both_memories = "metal::mem_flags::mem_device | metal::mem_flags::mem_threadgroup";
constexpr const char* relaxed = "metal::memory_order_relaxed";

// Metal's only compare-and-swap may fail for no reason.
constexpr const char* swap_if = R"(template <typename Cell>
static uint swap_if(Cell cell, uint expected, uint wanted) {
  uint found = expected;
  while (!metal::atomic_compare_exchange_weak_explicit(cell, &found, wanted, metal::memory_order_relaxed,
                                                       metal::memory_order_relaxed) && found == expected) {
  }
  return found;
})";

std::string fence(const char* scope) {
  return fmt::format("metal::atomic_thread_fence({}, metal::memory_order_seq_cst, metal::thread_scope_{})",
                     both_memories, scope);
}

}  // namespace

std::string Msl::reinterpret(const std::string& value, const llvm::Type& type) {
  return fmt::format("as_type<{}>({})", type_name(type), value);
}

std::string Msl::combine(const llvm::CallInst& call, const std::string& word) {
  using enum builtin::Combine;
  const auto how = static_cast<builtin::Combine>(constant_argument(call, 0));
  const bool adds = how == add || how == add_f32, scans = builtin_of(call) == Builtin::scan;
  if (scans && !adds) fail(call, "Metal has no running minimum or maximum over a subgroup");
  const bool least = how == min_signed || how == min_unsigned || how == min_f32;
  const char* function = scans ? "prefix_inclusive_sum" : adds ? "sum" : least ? "min" : "max";
  const char* type = how >= add_f32 ? "float" : how == min_signed || how == max_signed ? "int" : "uint";
  return fmt::format("as_type<uint>(metal::simd_{}(as_type<{}>({})))", function, type, word);
}

std::string Msl::call(const llvm::CallInst& call, Operands x) {
  switch (call.getIntrinsicID()) {
    case Intrinsic::cttz: return applied("ctz", x.first(1));
    case Intrinsic::bitreverse: return applied("reverse_bits", x);
    // The plain names mean the fast versions, unless the user's build says otherwise.
    case Intrinsic::sqrt: return applied("precise::sqrt", x);
    case Intrinsic::minnum: return applied("precise::fmin", x);
    case Intrinsic::maxnum: return applied("precise::fmax", x);
    default: break;
  }
  const std::optional<Builtin> builtin = builtin_of(call);
  switch (builtin.value_or(Builtin::native)) {
    case Builtin::hardware_group_id:
    case Builtin::local_id: {
      const uint32_t axis = constant_argument(call, 0);
      const bool local = builtin == Builtin::local_id;
      if (unit_.info.whole_groups)
        return input("uint3", local ? "thread_position_in_threadgroup" : "threadgroup_position_in_grid") + '.' +
               "xyz"[axis];
      // Threads that never meet can run in threadgroups of any size.
      return fmt::format("{}.{} {} {}u", input("uint3", "thread_position_in_grid"), "xyz"[axis], local ? '%' : '/',
                         unit_.info.group_size[axis]);
    }
    case Builtin::barrier: return fmt::format("metal::threadgroup_barrier({})", both_memories);
    case Builtin::subgroup_barrier: return fmt::format("metal::simdgroup_barrier({})", both_memories);
    case Builtin::group_fence: return fence("threadgroup");
    case Builtin::subgroup_size: return input("uint", "threads_per_simdgroup");
    case Builtin::subgroup_lane: return input("uint", "thread_index_in_simdgroup");
    case Builtin::subgroup_id: return input("uint", "simdgroup_index_in_threadgroup");
    case Builtin::shuffle: return fmt::format("metal::simd_shuffle({}, (ushort){})", x[0], x[1]);
    case Builtin::ballot: return fmt::format("(ulong)(metal::simd_vote::vote_t)metal::simd_ballot({})", x[0]);
    case Builtin::reduce:
    case Builtin::scan: return combine(call, x[1]);
    case Builtin::approximate:
      if (approximation(call) == std::string_view("recip")) return fmt::format("metal::fast::divide(1.0f, {})", x[1]);
      return fmt::format("metal::fast::{}({})", approximation(call), x[1]);
    case Builtin::f16_to_f32: return fmt::format("(float)as_type<half>({})", x[0]);
    case Builtin::f32_to_f16: return fmt::format("as_type<ushort>((half){})", x[0]);
    default: return intrinsic(call, x);
  }
}

std::string Msl::atomic(llvm::Instruction& instruction, Operands x) {
  if (isa<llvm::FenceInst>(instruction)) return fence("device");
  const llvm::Type& type = shader::accessed_type(instruction);
  const auto cell = [&](const std::string& place, bool is_signed = false) {
    return pointer("metal::atomic_" + type_name(type, is_signed), place, instruction);
  };
  if (isa<llvm::LoadInst>(instruction)) return fmt::format("metal::atomic_load_explicit({}, {})", cell(x[0]), relaxed);
  if (isa<llvm::StoreInst>(instruction))
    return fmt::format("metal::atomic_store_explicit({}, {}, {})", cell(x[1]), x[0], relaxed);
  const auto* update = dyn_cast<llvm::AtomicRMWInst>(&instruction);
  if (!update) return fmt::format("{}({}, {}, {})", helper("swap_if", swap_if), cell(x[0]), x[1], x[2]);
  const auto [operation, is_signed] = atomic_operation(*update);
  return fmt::format(
      "metal::atomic_{}_explicit({}, {}, {})",
      update->getOperation() == llvm::AtomicRMWInst::Xchg ? "exchange" : "fetch_" + std::string(operation),
      cell(x[0], is_signed), is_signed ? convert(x[1], type, true) : x[1], relaxed);
}

}  // namespace treadle::compiler::metal
