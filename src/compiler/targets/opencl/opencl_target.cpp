// OpenCL C 1.2. Its kernels take buffers as parameters, and its subgroups have one lane.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/IR/IntrinsicInst.h>

#include "bundle/abi.hpp"
#include "compiler/target.hpp"
#include "compiler/targets/shader/c_dialect.hpp"
#include "compiler/text.hpp"

namespace treadle::compiler {
namespace {

using shader::Operands;

constexpr const char* both_memories = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";

// Without an extension, a `half` exists only behind a pointer.
constexpr const char* from_half =
    "static float from_half(ushort bits) { return vload_half(0, (const private half*)&bits); }";
constexpr const char* to_half = R"(static ushort to_half(float value) {
  ushort bits;
  vstore_half_rte(value, 0, (private half*)&bits);
  return bits;
})";

constexpr const char* reverse_word = R"(static uint reverse_word(uint x) {
  x = bitselect(x << 1, x >> 1, 0x55555555u);
  x = bitselect(x << 2, x >> 2, 0x33333333u);
  x = bitselect(x << 4, x >> 4, 0x0f0f0f0fu);
  return bitselect(rotate(x, 24u), rotate(x, 8u), 0x00ff00ffu);
})";

// Version 1.2 promises no fence beyond the workgroup, and NVIDIA's driver has none of the later versions' scopes.
constexpr const char* device_fence = R"(static void device_fence(void) {
#if defined(__NV_CL_C_VERSION)
  __asm__ volatile("membar.gl;" ::: "memory");
#elif __OPENCL_C_VERSION__ == 200 || (defined(__opencl_c_atomic_scope_device) && defined(__opencl_c_atomic_order_seq_cst))
  atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
#else
  mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
})";

// No version of the language adds floats atomically, but NVIDIA's takes PTX.
constexpr const char* add_float = R"(static float add_float(volatile global float* cell, float value) {
  float found;
#if defined(__NV_CL_C_VERSION)
  __asm__ volatile("atom.global.add.f32 %0, [%1], %2;" : "=f"(found) : "l"(cell), "f"(value) : "memory");
#else
  volatile global uint* word = (volatile global uint*)cell;
  do found = as_float(*word);
  while (atomic_cmpxchg(word, as_uint(found), as_uint(found + value)) != as_uint(found));
#endif
  return found;
})";

// PoCL delays a load from local memory until its value is used, even past barriers after which it has changed.
constexpr const char* workgroup_memory = R"(#if defined(__x86_64__) || defined(__aarch64__)
#define workgroup volatile local
#else
#define workgroup local
#endif
)";

// Whether the block comes by value depends on the number of buffers that the kernel uses.
bool takes_block_by_value(const Unit& unit) {
  return abi::opencl_block_by_value(unit.info.block_bytes, unit.image.bindings.size());
}

class OpenclC final : public shader::CDialect {
 public:
  // The prefix keeps a kernel's name apart from the language's own functions.
  explicit OpenclC(const Unit& unit)
      : CDialect(unit, underscored("treadle_" + unit.info.name),
                 {.device = "global", .shared = "workgroup", .constant = "constant", .local = "private"}, "") {}

  std::string write() {
    const std::vector<shader::Array> arrays =
        prepare({.subgroups = false, .float_atomics = true, .f16_rounding = true});
    std::erase_if(unit_.image.requirements, [](const auto& need) { return need.feature == Feature::float_atomics; });
    for (const llvm::Argument& root : llvm::drop_begin(unit_.function.args()))
      if (!root.use_empty()) unit_.image.bindings.push_back(address_offset(root));
    keywords_.block = takes_block_by_value(unit_) ? "const private" : "constant";
    return shader::print(unit_.function, arrays, *this);
  }

  std::string vector_maker(const llvm::Type& type) override { return "(" + type_name(type) + ")"; }

  std::string reinterpret(const std::string& value, const llvm::Type& type) override {
    return fmt::format("as_{}({})", type_name(type), value);
  }

  std::string call(const llvm::CallInst& call, Operands x) override {
    if (call.getIntrinsicID() == llvm::Intrinsic::cttz) return fmt::format("popcount(~{0} & ({0} - 1u))", x[0]);
    if (call.getIntrinsicID() == llvm::Intrinsic::bitreverse) return applied(helper("reverse_word", reverse_word), x);
    switch (builtin_of(call).value_or(Builtin::native)) {
      case Builtin::hardware_group_id: return "(uint)" + applied("get_group_id", x);
      case Builtin::local_id: return "(uint)" + applied("get_local_id", x);
      case Builtin::barrier: return fmt::format("barrier({})", both_memories);
      case Builtin::group_fence: return fmt::format("mem_fence({})", both_memories);
      case Builtin::approximate: return fmt::format("native_{}({})", approximation(call), x[1]);
      case Builtin::f16_to_f32: return applied(helper("from_half", from_half), x);
      case Builtin::f32_to_f16: return applied(helper("to_half", to_half), x);
      default: return intrinsic(call, x);
    }
  }

  std::string atomic(llvm::Instruction& instruction, Operands x) override {
    if (isa<llvm::FenceInst>(instruction)) return helper("device_fence", device_fence) + "()";
    const llvm::Type& type = shader::accessed_type(instruction);
    const auto cell = [&](const std::string& place, bool is_signed = false) {
      return pointer(type_name(type, is_signed), place, instruction);
    };
    if (isa<llvm::LoadInst>(instruction)) return "*" + cell(x[0]);
    if (isa<llvm::StoreInst>(instruction)) return fmt::format("*{} = {}", cell(x[1]), x[0]);
    if (type.isFloatTy()) return fmt::format("{}({}, {})", helper("add_float", add_float), cell(x[0]), x[1]);
    const char* prefix = type.isIntegerTy(64) ? "atom" : "atomic";
    const auto* update = dyn_cast<llvm::AtomicRMWInst>(&instruction);
    if (!update) return fmt::format("{}_cmpxchg({}, {}, {})", prefix, cell(x[0]), x[1], x[2]);
    const auto [operation, is_signed] = atomic_operation(*update);
    return fmt::format("{}_{}({}, {})", prefix,
                       update->getOperation() == llvm::AtomicRMWInst::Xchg ? "xchg" : operation, cell(x[0], is_signed),
                       is_signed ? convert(x[1], type, true) : x[1]);
  }

  std::string program(const std::string& body) override {
    std::string head = std::string("#pragma OPENCL FP_CONTRACT OFF\n") + workgroup_memory;
    const auto enable = [&](const char* name) { head += fmt::format("#pragma OPENCL EXTENSION {} : enable\n", name); };
    for (const bundle::Requirement& requirement : unit_.image.requirements) {
      if (requirement.feature == Feature::f64) enable("cl_khr_fp64");
      if (requirement.feature == Feature::atomic64)
        enable("cl_khr_int64_base_atomics"), enable("cl_khr_int64_extended_atomics");
    }

    std::vector<std::string> parameters{fmt::format("constant uint4* {}", block_words)};
    std::string start;
    if (takes_block_by_value(unit_)) {
      file_scope_ +=
          fmt::format("typedef struct {{ uint4 words[{}]; }} {}_block;\n", unit_.info.block_bytes / 16, entry_);
      parameters = {entry_ + "_block block"};
      start = fmt::format("  const private uint4* {} = block.words;\n", block_words);
    }
    for (const auto& [number, root] : buffers_) {
      const std::string binding = fmt::format("binding{}", number);
      const uint32_t at = address_offset(*root);
      parameters.push_back("global uchar* " + binding);
      // A sum of integers, because compilers fold a pointer's offset into each access, and so add it many times.
      start += buffer_start(*root, fmt::format("((uintptr_t){} + (uintptr_t)(as_ulong2({}[{}]).s{} & {:#x}ul))",
                                               binding, block_words, at / 16, at / 8 % 2, abi::offset_mask));
    }
    if (has_dynamic_memory_) parameters.push_back(fmt::format("local uint4* {}", dynamic_memory));
    return fmt::format("{}{}\n__attribute__((reqd_work_group_size({})))\nkernel void {}({}) {{\n{}{}}}\n", head,
                       file_scope_, fmt::join(unit_.info.group_size, ", "), entry_, fmt::join(parameters, ", "), start,
                       body);
  }
};

std::string emit_opencl(const Unit& unit, const Profile&) {
  unit.image.code = OpenclC(unit).write();
  return {};
}

}  // namespace

Target opencl_target() { return {Feature::opencl, {{"portable", {}}}, emit_opencl}; }

}  // namespace treadle::compiler
