// OpenCL C cannot include C++. So its built-in functions are compiled apart, just those that a file calls, and linked
// in.
#include <clang/AST/ASTContext.h>
#include <clang/AST/Decl.h>
#include <clang/Basic/SourceManager.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/Regex.h>

#include <treadle/error.hpp>

#include "compiler/diagnostics.hpp"
#include "compiler/frontend/dialects/dialects.hpp"
#include "compiler/hub.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

constexpr const char* extensions =
    "-cl-ext=-all,+cl_khr_fp16,+cl_khr_fp64,+__opencl_c_fp64,+cl_khr_byte_addressable_store,+cl_khr_subgroups,"
    "+__opencl_c_subgroups,+cl_khr_global_int32_base_atomics,+cl_khr_global_int32_extended_atomics,"
    "+cl_khr_local_int32_base_atomics,+cl_khr_local_int32_extended_atomics,+cl_khr_int64_base_atomics,"
    "+cl_khr_int64_extended_atomics,+__opencl_c_generic_address_space,+__opencl_c_program_scope_global_variables,"
    "+__opencl_c_atomic_order_acq_rel,+__opencl_c_atomic_order_seq_cst,+__opencl_c_images";

// A built-in function that the file calls, and one line of C++ that defines it on the addresses of its values.
struct Used {
  std::string symbol, name, definition;
};

// The C++ type with the same layout.
std::string spell(clang::QualType written) {
  clang::QualType type = written.getCanonicalType().getUnqualifiedType();
  if (const auto* vector = type->getAs<clang::VectorType>())
    return fmt::format("Vector<{}, {}>", spell(vector->getElementType()), vector->getNumElements());
  if (const auto* atomic = type->getAs<clang::AtomicType>()) return "Atomic<" + spell(atomic->getValueType()) + ">";
  if (type->isPointerType()) return spell(type->getPointeeType()) + "*";
  if (type->isBooleanType()) return "bool";
  if (type->isHalfType()) return "_Float16";
  if (type->isEnumeralType()) return "int";
  if (type->isSpecificBuiltinType(clang::BuiltinType::Char_S)) return "signed char";
  return type->isArithmeticType() || type->isVoidType() ? type.getAsString() : "void*";
}

// The function of treadle/dialects/opencl.hpp that does the work. Families have their variants as template arguments.
std::string namesake(const clang::FunctionDecl& function) {
  StringRef name = function.getName();
  SmallVector<StringRef> parts;
  if (Regex("^(convert|vload|vstore)(a_half|_half|_u?[cslifdh][a-z]*)?[0-9]*(_sat)?(_(rt.))?$").match(name, &parts))
    return fmt::format("{}<{}, {}, Rounding::{}>", parts[1].str(), spell(function.getReturnType()),
                       parts[2] == "a_half" || !parts[3].empty(), parts[5].empty() ? "none" : parts[5].str());
  if (name != "async_work_group_strided_copy") return name.str();
  clang::LangAS destination = function.getParamDecl(0)->getType()->getPointeeType().getAddressSpace();
  return fmt::format("{}<{}>", name.str(), destination == clang::LangAS::opencl_global);
}

std::string define(const clang::FunctionDecl& function, size_t number) {
  std::vector<std::string> parameters{spell(function.getReturnType()) + "* result"}, arguments;
  for (auto [index, parameter] : enumerate(function.parameters())) {
    parameters.push_back(fmt::format("{}* a{}", spell(parameter->getType()), index));
    arguments.push_back(fmt::format("*a{}", index));
  }
  std::string call = fmt::format("opencl::{}({})", namesake(function), fmt::join(arguments, ", "));
  return fmt::format("extern \"C\" void treadle_opencl_{}({}) {{ {}; }}\n", number, fmt::join(parameters, ", "),
                     function.getReturnType()->isVoidType() ? call : "deliver(result, " + call + ")");
}

std::vector<Used> list_builtins(clang::CodeGenerator& generator) {
  std::vector<Used> used;
  for (const Function& declaration : *generator.GetModule()) {
    const auto* function =
        dyn_cast_or_null<clang::FunctionDecl>(generator.GetDeclForMangledName(declaration.getName()));
    if (function && declaration.isDeclaration() && !declaration.use_empty() && function->isImplicit() &&
        !function->isVariadic())
      used.push_back({declaration.getName().str(), function->getNameAsString(), define(*function, used.size())});
  }
  return used;
}

std::unique_ptr<Module> compile_builtins(const std::vector<Used>& used, Module& user, Output& output) {
  ClangJob job{.flags = {"-x", "c++", "-std=c++23", "-w", "-Xclang", "-ffloat16-excess-precision=none"}};
  std::string& text = job.headers["calls.hpp"] =
      "#include <treadle/dialects/opencl.hpp>\nnamespace treadle::dialects::opencl {\n#line 1\n";
  for (const Used& builtin : used) text += builtin.definition;
  text += "}\n";
  Output own;
  try {
    auto library = run_clang({"calls.cpp", "#include <calls.hpp>\n"}, {}, job, user.getContext(), own);
    // The first is the file that does not exist.
    append_range(output.dependencies, drop_begin(own.dependencies));
    return library;
  } catch (const CompileError&) {
    SmallVector<StringRef> parts;
    size_t line = 0;
    if (!Regex("/calls.hpp:([0-9]+):[0-9]+: (error|note)").match(own.warnings, &parts) || !to_integer(parts[1], line))
      throw;
    const Used& missing = used.at(line - 1);
    fail(*cast<Instruction>(user.getFunction(missing.symbol)->user_back()),
         "Treadle does not have OpenCL's '" + missing.name + "' for these arguments");
  }
}

void call_by_address(CallInst& call, Function& definition) {
  BasicBlock& entry = call.getFunction()->getEntryBlock();
  IRBuilder<> builder(&call), locals(&entry, entry.begin());
  bool returns = !call.getType()->isVoidTy();
  std::vector<Value*> addresses{
      locals.CreateAlloca(returns && !call.getType()->isIntegerTy(1) ? call.getType() : builder.getInt8Ty())};
  for (Value* argument : call.args()) {
    addresses.push_back(locals.CreateAlloca(argument->getType()));
    builder.CreateStore(argument, addresses.back());
  }
  builder.CreateCall(&definition, addresses);
  if (returns) {
    Value* result = builder.CreateLoad(cast<AllocaInst>(addresses[0])->getAllocatedType(), addresses[0]);
    call.replaceAllUsesWith(builder.CreateTrunc(result, call.getType()));
  }
  call.eraseFromParent();
}

}  // namespace

Program parse_opencl(const Source& source, const Options& options, LLVMContext& context, Output& output) {
  ClangJob job{.flags = {"-x", "cl", "-cl-std=CL3.0", "--target=nvptx64", "-march=sm_70", "-nogpulib", "-Xclang",
                         extensions, "-Xclang", "-faddress-space-map-mangling=no", "-fgnu89-inline",
                         "-D__OPENCL_VERSION__=300", "-D__opencl_c_work_group_collective_functions",
                         "-D__opencl_c_atomic_scope_device", "-Dcl_khr_subgroup_shuffle",
                         "-Dcl_khr_subgroup_shuffle_relative", "-Wno-ignored-pragmas", "-Wno-unknown-pragmas",
                         "-Wno-error=incompatible-pointer-types"}};
  std::vector<Used> used;
  job.generated = [&](clang::CodeGenerator& generator) { used = list_builtins(generator); };
  Program program = dialects::parse(source, options, job, context, output);
  Module& module = *program.module;

  std::unique_ptr<Module> library = compile_builtins(used, module, output);
  // The linker would leave out the maths library, which nothing calls yet.
  for (Function& function : *library)
    if (function.hasLinkOnceLinkage()) function.setLinkage(GlobalValue::WeakODRLinkage);
  if (NamedMDNode* flags = library->getModuleFlagsMetadata()) flags->eraseFromParent();
  Linker::linkModules(module, std::move(library));
  for (auto [index, builtin] : enumerate(used))
    for (User* call : make_early_inc_range(module.getFunction(builtin.symbol)->users()))
      call_by_address(*cast<CallInst>(call), *module.getFunction(fmt::format("treadle_opencl_{}", index)));
  return program;
}

}  // namespace treadle::compiler
