// LLVM IR from another compiler. Its kernels are the functions with a kernel's calling convention or, if none has one,
// all that are visible and return nothing. A pointer is a buffer.
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include "compiler/frontend/dialects/dialects.hpp"
#include "compiler/frontend/foreign.hpp"
#include "compiler/frontend/interface.hpp"
#include "compiler/frontend/llvm/retarget.hpp"
#include "compiler/hub.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

std::vector<std::string> find_kernels(const Module& module) {
  std::vector<std::string> marked, visible;
  for (const Function& function : module) {
    if (function.isDeclaration() || function.hasLocalLinkage() || !function.getReturnType()->isVoidTy()) continue;
    visible.push_back(function.getName().str());
    if (function.hasKernelCallingConv()) marked.push_back(visible.back());
  }
  return marked.empty() ? visible : marked;
}

std::optional<std::array<uint32_t, 3>> declared_group(const Function& kernel) {
  std::array<uint32_t, 3> size{1, 1, 1};
  if (MDNode* sizes = kernel.getMetadata("reqd_work_group_size")) {
    for (auto [axis, operand] : zip(size, sizes->operands()))
      if (auto* number = mdconst::dyn_extract_or_null<ConstantInt>(operand)) axis = number->getZExtValue();
    return size;
  }
  if (!kernel.hasFnAttribute("nvvm.reqntid")) return {};
  SmallVector<StringRef> words;
  kernel.getFnAttribute("nvvm.reqntid").getValueAsString().split(words, ',');
  for (auto [axis, word] : zip(size, words)) word.getAsInteger(10, axis);
  return size;
}

Type* passed_type(const Argument& parameter) {
  return parameter.hasByValAttr() ? parameter.getParamByValType() : parameter.getType();
}

// IR does not say whether an integer has a sign, nor what a pointer points to.
TypeInfo type_of(const Argument& parameter, const DataLayout& layout) {
  Type* type = passed_type(parameter);
  if (type->isPointerTy()) return untyped_buffer();
  if (type->isFloatTy() || type->isDoubleTy()) return scalar_type(type->isFloatTy() ? DType::f32 : DType::f64);
  return untyped_value(layout.getTypeAllocSize(type));
}

void build_entry(Function& kernel, Entry& entry) {
  for (Argument& parameter : kernel.args()) {
    std::string name = parameter.hasName() ? parameter.getName().str() : fmt::format("param_{}", parameter.getArgNo());
    if (Type* type = passed_type(parameter); !type->isPointerTy() && holds_pointers(type))
      throw CompileError(fmt::format("{}: error: parameter '{}' of {} has a pointer inside it; pass that by itself",
                                     entry.info.where.file, name, entry.info.name));
    add_parameter(entry.info, name, type_of(parameter, kernel.getDataLayout()));
  }
  entry.function = declare_entry(*kernel.getParent(), entry.info);
  IRBuilder<> builder(BasicBlock::Create(kernel.getContext(), "entry", entry.function));
  std::vector<Value*> arguments;
  unsigned buffer = first_buffer_parameter;
  for (auto [parameter, type] : zip_equal(kernel.args(), entry.info.parameters)) {
    Value* place = builder.CreatePtrAdd(entry.function->getArg(0), builder.getInt64(type.offset));
    arguments.push_back(holds_spans(type) ? entry.function->getArg(buffer++)
                        : parameter.hasByValAttr()
                            ? place
                            : builder.CreateAlignedLoad(parameter.getType(), place, Align(type.alignment)));
  }
  builder.CreateCall(&kernel, arguments)->setAttributes(kernel.getAttributes());
  builder.CreateRetVoid();
}

}  // namespace

Program parse_llvm(const Source& source, const Options& options, LLVMContext& context, Output& output) {
  std::unique_ptr<Module> module = read_ir(source, context);
  std::vector<std::string> symbols = find_kernels(*module);
  // The linker leaves out what is inline and unused.
  for (const std::string& symbol : symbols) module->getFunction(symbol)->setLinkage(GlobalValue::ExternalLinkage);
  Language language = module->getTargetTriple().isNVPTX() ? Language::Cuda : Language::OpenCl;
  dialects::adopt_module(*module, {});
  if (language == Language::Cuda) dialects::lower_inline_ptx(*module);
  Program program = parse_cpp({source.path, "#include <treadle/dialects/bitcode.hpp>\n"}, {}, context, output);
  link_ir(std::move(module), *program.module);
  for (auto [symbol, name] : zip(symbols, kernel_names(symbols))) {
    Function& kernel = *program.module->getFunction(symbol);
    Entry& entry = program.entries.emplace_back(Entry{.info = {.name = name, .where = {source.path, 0}}});
    if (DISubprogram* place = kernel.getSubprogram()) entry.info.where = {place->getFilename().str(), place->getLine()};
    if (auto size = declared_group(kernel)) entry.info.group_size = *size, entry.info.whole_groups = true;
    entry.finish = [&options, language](Entry& flat, std::string& warnings) {
      flat.warps = dialects::keep_in_step(*flat.function);
      dialects::settle_group(flat, 0, language, options, warnings);
    };
    build_entry(kernel, entry);
  }
  return program;
}

}  // namespace treadle::compiler
