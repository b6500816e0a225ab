#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Sema/Sema.h>
#include <fmt/format.h>
#include <llvm/Support/Regex.h>

#include <set>

#include <treadle/error.hpp>

#include "compiler/frontend/ast.hpp"
#include "compiler/frontend/dialects/dialects.hpp"

namespace treadle::compiler::dialects {

using namespace clang;

namespace {

using Kernels = std::vector<std::pair<std::string, const FunctionDecl*>>;

bool is_kernel(const FunctionDecl& function) {
  return function.hasAttr<CUDAGlobalAttr>() || function.hasAttr<DeviceKernelAttr>() ||
         is_marked(function, "treadle.kernel");
}

// Appends a use of each instance of a template that the options name, and returns their names in that order.
std::vector<std::string> request_instances(Source& source, const Options& options) {
  std::set<std::string> names{options.entry};
  if (options.entry.empty())
    names.insert(llvm::make_first_range(options.group_sizes).begin(),
                 llvm::make_first_range(options.group_sizes).end());
  std::vector<std::string> instances;
  for (const std::string& name : names) {
    if (!llvm::Regex("^[[:alnum:]_:]+ *<[-+[:alnum:]_:<>, ]*>$").match(name)) continue;
    source.text += fmt::format(
        "\n\n#line 1 \"{0}\"\n__attribute__((annotate(\"treadle.instance\"))) constexpr auto treadle_instance_{1} = "
        "&{0};\n",
        name, instances.size());
    instances.push_back(name);
  }
  return instances;
}

Kernels list_kernels(const ASTContext& ast, const std::vector<std::string>& instances) {
  Kernels kernels;
  llvm::StringMap<int> overloads;
  auto add = [&](const FunctionDecl& function) {
    if (!is_kernel(function) || function.isTemplated() || function.getDefinition() != &function ||
        llvm::is_contained(llvm::make_second_range(kernels), &function))
      return;
    std::string name = namespaces_of(function);
    llvm::raw_string_ostream stream(name);
    function.getNameForDiagnostic(stream, ast.getPrintingPolicy(), false);
    if (int earlier = overloads[name]++) name += fmt::format("_{}", earlier + 1);
    kernels.emplace_back(name, &function);
  };
  size_t next_instance = 0;
  visit_declarations(*ast.getTranslationUnitDecl(), [&](const Decl& declaration) {
    if (const auto* function = dyn_cast<FunctionDecl>(&declaration)) add(*function);
    if (const auto* pattern = dyn_cast<FunctionTemplateDecl>(&declaration))
      for (const FunctionDecl* instance : pattern->specializations())
        if (const FunctionDecl* definition = instance->getDefinition()) add(*definition);
    if (!is_marked(declaration, "treadle.instance") || next_instance == instances.size()) return;
    // The kernel goes by the name that was asked for, however clang would spell it.
    const APValue* address = cast<VarDecl>(declaration).evaluateValue();
    const ValueDecl* target =
        address && address->isLValue() ? address->getLValueBase().dyn_cast<const ValueDecl*>() : nullptr;
    for (auto& [name, kernel] : kernels)
      if (declaresSameEntity(kernel, target)) name = instances[next_instance];
    ++next_instance;
  });
  return kernels;
}

}  // namespace

Program parse(Source source, const Options& options, ClangJob job, llvm::LLVMContext& context, Output& output) {
  std::vector<std::string> instances = request_instances(source, options);
  // What a kernel that is not wanted does is no error. OpenCL's kernels may call each other.
  std::string unwanted, patterns;
  job.skips = [&, is_host = job.skips](const FunctionDecl& function) {
    if (is_host && is_host(function)) return true;
    std::string name = namespaces_of(function) + function.getNameAsString();
    if (is_kernel(function) && function.isTemplated()) patterns += ", " + name + "<...>";
    if (!is_kernel(function) || source.language == Language::OpenCl || options.entry.empty() ||
        options.entry.starts_with(name))
      return false;
    if (!function.isTemplated()) unwanted += ", " + name;
    return true;
  };

  Program program;
  llvm::StringSet<> variables;
  job.parsed = [&](Sema& sema, CodeGenerator& generator) {
    for (auto& [name, kernel] : list_kernels(sema.getASTContext(), instances)) {
      if (!options.entry.empty() && name != options.entry) {
        if (!kernel->hasSkippedBody()) unwanted += ", " + name;
        continue;
      }
      Pending pending;
      Entry& entry = program.entries.emplace_back(make_entry(generator, *kernel, name, pending));
      variables.insert_range(pending.variables);
      entry.reports_faults = source.language != Language::Msl;
      entry.finish = [pending, language = source.language, &options](Entry& flat, std::string& warnings) {
        bind_variables(flat, pending);
        find_parted_lanes(*flat.function);
        // The width of OpenCL's sub-groups is up to the device.
        flat.warps = keep_in_step(*flat.function) || language != Language::OpenCl;
        settle_group(flat, pending.bound, language, options, warnings);
      };
    }
  };
  program.module = run_clang(source, options, job, context, output);
  if (program.entries.empty() && !options.entry.empty() && !(unwanted + patterns).empty())
    throw CompileError(fmt::format("{}: there is no kernel '{}'; it has {}", source.path.string(), options.entry,
                                   (unwanted + patterns).substr(2)));
  if (program.entries.empty() && !patterns.empty())
    throw CompileError(fmt::format("{}: its kernels are templates; name an instance of one as the entry: {}",
                                   source.path.string(), patterns.substr(2)));
  if (program.entries.empty()) throw CompileError(source.path.string() + ": there is no kernel");
  adopt_module(*program.module, variables);
  return program;
}

}  // namespace treadle::compiler::dialects
