#include "compiler/frontend/llvm/retarget.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/SourceMgr.h>

#include <treadle/error.hpp>

#include "compiler/frontend/foreign.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

// NVPTX and SPIR agree on this number.
constexpr unsigned workgroup_space = 3;

std::unique_ptr<Module> parse(const std::string& bytes, const std::string& file, LLVMContext& context) {
  SMDiagnostic problem;
  std::unique_ptr<Module> module = parseIR({bytes, file}, problem, context);
  std::string text;
  raw_string_ostream stream(text);
  if (!module) problem.print(nullptr, stream, false);
  if (!module) throw CompileError(StringRef(text).rtrim().str());
  if (verifyModule(*module, &stream))
    throw CompileError(file + ": error: invalid LLVM IR: " + StringRef(text).rtrim().str());
  return module;
}

void mark_workgroup_memory(Module& module, const std::string& file) {
  for (Function& function : module)
    for (Argument& parameter : function.args())
      if (function.getCallingConv() == CallingConv::SPIR_KERNEL && parameter.getType()->isPointerTy() &&
          parameter.getType()->getPointerAddressSpace() == workgroup_space)
        throw CompileError(file + ": error: " + function.getName().str() +
                           " takes a local pointer, which needs its OpenCL C source");
  // Once address spaces are gone, a variable with no set value is workgroup memory.
  for (GlobalVariable& global : module.globals())
    if (global.hasInitializer() &&
        (global.getAddressSpace() == workgroup_space || isa<UndefValue>(global.getInitializer())))
      global.setInitializer(global.getAddressSpace() == workgroup_space
                                ? UndefValue::get(global.getValueType())
                                : Constant::getNullValue(global.getValueType()));
}

// An address space is part of a type, and of every type and intrinsic made from it. The parser rebuilds all of those.
std::string text_without_spaces(const Module& module) {
  std::string text, plain;
  raw_string_ostream(text) << module;
  Regex space(R"("[^"]*"| addrspace\([0-9]+\)|addrspacecast)");
  StringRef rest = text;
  for (SmallVector<StringRef> found; space.match(rest, &found); rest = rest.drop_front(found[0].end() - rest.begin()))
    plain.append(rest.begin(), found[0].begin())
        .append(found[0][0] == '"'   ? found[0]
                : found[0][0] == 'a' ? "bitcast"
                                     : "");
  return plain.append(rest);
}

// `llvm.nvvm.membar.gl` is `nvvm_membar_gl`; `__nv_expf`, and OpenCL's `exp` of a float, are `expf`.
std::string plain_name(const Function& declaration) {
  StringRef symbol = declaration.getName();
  if (symbol.consume_front("__nv_")) return symbol.str();
  std::string name = symbol.consume_front("llvm.") ? symbol.str() : kernel_names({symbol.str()})[0];
  std::ranges::replace(name, '.', '_');
  return symbol.starts_with("_Z") && declaration.getReturnType()->isFloatTy() ? name + "f" : name;
}

void forget_target(Function& function) {
  for (StringRef name : {"target-cpu", "target-features", "tune-cpu", "denormal-fp-math", "denormal-fp-math-f32"})
    function.removeFnAttr(name);
  for (Attribute::AttrKind kind : {Attribute::OptimizeNone, Attribute::NoInline, Attribute::NoBuiltin})
    function.removeFnAttr(kind);
}

}  // namespace

std::unique_ptr<Module> read_ir(const Source& source, LLVMContext& context) {
  std::string file = source.path;
  LLVMContext scratch;
  std::unique_ptr<Module> module = parse(source.text, file, scratch);
  if (module->getTargetTriple().isDXIL()) throw CompileError(file + ": DXIL is not supported; give the HLSL");
  if (module->getDataLayout().getPointerSize() != sizeof(uint64_t) || module->getDataLayout().isBigEndian())
    throw CompileError(
        file + ": error: the IR must be for a little-endian target with 64-bit pointers, such as nvptx64 or spir64");
  mark_workgroup_memory(*module, file);
  module->setDataLayout("");
  return parse(text_without_spaces(*module), file, context);
}

void link_ir(std::unique_ptr<Module> module, Module& library) {
  std::string file = library.getSourceFileName();
  for (Function& function : make_early_inc_range(*module)) {
    forget_target(function);
    if (!function.isDeclaration()) continue;
    std::string name = plain_name(function);
    Function* definition = library.getFunction("treadle_foreign_" + name);
    if (definition && definition->getFunctionType() == function.getFunctionType())
      name = definition->getName();
    else if (function.isIntrinsic() || !library.getFunction("treadle_math_" + name))
      continue;
    auto* callee = cast<Function>(module->getOrInsertFunction(name, function.getFunctionType()).getCallee());
    if (!definition) callee->setDoesNotAccessMemory();
    if (callee != &function) function.replaceAllUsesWith(callee), function.eraseFromParent();
  }
  // Such flags as the size of `wchar_t` mean nothing here, and the linker refuses any that differ.
  if (NamedMDNode* flags = module->getModuleFlagsMetadata()) flags->eraseFromParent();
  std::string problem;
  library.getContext().setDiagnosticHandlerCallBack(
      [](const DiagnosticInfo* info, void* text) {
        raw_string_ostream stream(*static_cast<std::string*>(text));
        DiagnosticPrinterRawOStream printer(stream);
        info->print(printer);
      },
      &problem);
  bool failed = Linker::linkModules(library, std::move(module));
  library.getContext().setDiagnosticHandlerCallBack(nullptr);
  if (failed) throw CompileError(file + ": error: " + problem);
}

}  // namespace treadle::compiler
