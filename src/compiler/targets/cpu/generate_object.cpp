#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>

#include <treadle/error.hpp>

#include "compiler/targets/cpu/passes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

std::unique_ptr<TargetMachine> make_target_machine(const Machine& machine) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    LLVMInitializeX86TargetInfo(), LLVMInitializeX86Target(), LLVMInitializeX86TargetMC(),
        LLVMInitializeX86AsmPrinter(), LLVMInitializeX86AsmParser();
    LLVMInitializeAArch64TargetInfo(), LLVMInitializeAArch64Target(), LLVMInitializeAArch64TargetMC(),
        LLVMInitializeAArch64AsmPrinter();
  });
  const Triple triple{StringRef(machine.triple)};
  std::string error;
  const llvm::Target* target = TargetRegistry::lookupTarget(triple, error);
  if (!target) throw CompileError(error);
  return std::unique_ptr<TargetMachine>(
      target->createTargetMachine(triple, machine.processor, machine.extensions, {}, Reloc::PIC_, CodeModel::Small));
}

}  // namespace

std::string generate_object(Function& entry, const Machine& machine) {
  Module& module = *entry.getParent();
  const std::unique_ptr<TargetMachine> target = make_target_machine(machine);
  module.setTargetTriple(target->getTargetTriple());
  module.setDataLayout(target->createDataLayout());
  // Such flags ask for unwind tables and notes, which an image has no use for.
  if (NamedMDNode* flags = module.getModuleFlagsMetadata()) flags->eraseFromParent();
  for (GlobalVariable& variable : make_early_inc_range(module.globals())) {
    variable.removeDeadConstantUsers();
    if (variable.use_empty()) {
      variable.eraseFromParent();
      continue;
    }
    variable.setLinkage(GlobalValue::PrivateLinkage);
    variable.setComdat(nullptr);
    variable.setSection("");
    variable.setConstant(true);
  }
  for (Function& function : module) {
    if (function.empty()) continue;
    function.addFnAttr("no-jump-tables", "true");
    // A cold function would get a section of its own, which AArch64's code reaches only by an absolute address.
    function.setSection(".text");
    // Windows runs the same image. It keeps nothing below the stack pointer, and grows a stack one page at a time.
    function.addFnAttr(Attribute::NoRedZone);
    function.addFnAttr("probe-stack", "inline-asm");
  }

  std::string problems;
  if (raw_string_ostream stream(problems); verifyModule(module, &stream))
    throw CompileError("internal error: the CPU target made invalid code: " + problems);
  SmallString<0> object;
  raw_svector_ostream stream(object);
  legacy::PassManager passes;
  target->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile);
  // Only a native statement can be wrong by now.
  module.getContext().setDiagnosticHandlerCallBack(
      [](const DiagnosticInfo* info, void* text) {
        raw_string_ostream stream(*static_cast<std::string*>(text));
        DiagnosticPrinterRawOStream printer(stream);
        if (info->getSeverity() == DS_Error) info->print(printer);
      },
      &problems);
  passes.run(module);
  module.getContext().setDiagnosticHandlerCallBack(nullptr);
  if (!problems.empty()) throw CompileError("a native statement is wrong: " + problems);
  return std::string(object);
}

}  // namespace treadle::compiler::cpu
