#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <treadle/error.hpp>

#include "compiler/passes/passes.hpp"
#include "compiler/target.hpp"
#include "compiler/targets/cuda/cuda.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

// The oldest PTX that serves each profile, since that sets the oldest driver: 6.3 (driver 410) for portable
// code, 7.0 (450) for `mma.m16n8k16`, and 8.4 (550) for `wgmma` on bytes of either sign.
StringRef ptx_version(const Profile& profile) {
  return profile.features.has(Feature::sm_90a) ? "+ptx84" : profile.features.has(Feature::sm_80) ? "+ptx70" : "+ptx63";
}

std::unique_ptr<TargetMachine> make_machine(const Profile& profile) {
  [[maybe_unused]] static bool ready = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    // 32-bit pointers to workgroup memory, which is how the hardware holds them.
    return cl::getRegisteredOptions()["nvptx-short-ptr"]->addOccurrence(0, "nvptx-short-ptr", "true");
  }();
  Triple triple("nvptx64-nvidia-cuda");
  std::string problem;
  const llvm::Target* target = TargetRegistry::lookupTarget(triple, problem);
  if (!target) throw CompileError("this LLVM cannot generate PTX: " + problem);
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      triple, profile.name, ptx_version(profile), {}, std::nullopt, std::nullopt, CodeGenOptLevel::Aggressive));
}

// The portable build spells these out in several instructions, or in a loop.
bool gains_from_sm_80(Function& kernel) {
  return any_of(instructions(kernel), [](Instruction& instruction) {
    auto* update = dyn_cast<AtomicRMWInst>(&instruction);
    return builtin_of(instruction) == Builtin::dot4 || builtin_of(instruction) == Builtin::reduce ||
           (update && update->getType()->isDoubleTy());
  });
}

std::string emit_ptx(const Unit& unit, const Profile& profile) {
  std::unique_ptr<TargetMachine> machine = make_machine(profile);
  bool sm_80 = profile.features.has(Feature::sm_80);
  Module& module = unit.module();
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());

  cuda::exit_at_faults(unit.function);
  Function& entry = cuda::build_entry(unit);
  cuda::lower_builtins(entry, unit.info, sm_80);
  cuda::lower_native_statements(entry);
  // After the thread's position has become something that LLVM knows to differ between lanes, and the group's not to.
  cuda::Convergence convergence = cuda::analyze_convergence(entry, *machine);
  cuda::gather_lanes(entry, convergence);
  cuda::lower_subgroup_operations(entry, convergence, unit.info, sm_80);
  StripDebugInfo(module);
  run_llvm(module, "default<O3>", machine.get());
  // Last, because LLVM would undo them.
  hide_narrow_signs(entry);
  cuda::mask_wide_shifts(entry);
  cuda::name_high_words(entry);
  cuda::name_quarters(entry);

  SmallString<0> text;
  raw_svector_ostream stream(text);
  legacy::PassManager generator;
  machine->addPassesToEmitFile(generator, stream, nullptr, CodeGenFileType::AssemblyFile);
  generator.run(module);
  unit.image.code = text.str();
  return {};
}

}  // namespace

Target cuda_target() {
  return {Feature::cuda,
          {{"sm_90a", {Feature::sm_90a, Feature::sm_80}, true},
           {"sm_80", {Feature::sm_80}, true, gains_from_sm_80},
           {"sm_50", {}}},
          emit_ptx};
}

}  // namespace treadle::compiler
