#include "compiler/compiler.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/IR/LLVMContext.h>

#include <treadle/error.hpp>

#include "compiler/cache.hpp"
#include "compiler/pipeline.hpp"

namespace treadle::compiler {
namespace {

std::vector<Target> chosen_targets(const Options& options) {
  std::vector<Target> targets{cpu_target(), cuda_target(), vulkan_target()};
  if (!options.backends.empty())
    std::erase_if(targets, [&](const Target& target) { return !llvm::is_contained(options.backends, target.backend); });
  return targets;
}

}  // namespace

std::vector<size_t> select_kernels(const std::vector<std::string>& names, const std::string& entry,
                                   const std::filesystem::path& file) {
  if (names.empty())
    throw CompileError(file.string() +
                       ": there is no kernel; mark a function with TREADLE_KERNEL, or name an instance of a "
                       "template with TREADLE_INSTANTIATE");
  std::vector<size_t> selected;
  for (auto [index, name] : llvm::enumerate(names))
    if (entry.empty() || name == entry) selected.push_back(index);
  if (selected.empty())
    throw CompileError(
        fmt::format("{}: there is no kernel '{}'; it has {}", file.string(), entry, fmt::join(names, ", ")));
  return selected;
}

Output compile(const std::filesystem::path& file, const Options& options) {
  Output output;
  llvm::LLVMContext context;
  Program program = parse_cpp(file, options, context, output);
  std::vector<std::string> names;
  for (const Entry& entry : program.entries) names.push_back(entry.info.name);
  std::vector<Entry> entries = std::exchange(program.entries, {});
  for (size_t index : select_kernels(names, options.entry, file)) program.entries.push_back(std::move(entries[index]));
  flatten_program(program, options);
  std::vector<Target> targets = chosen_targets(options);
  for (const Entry& entry : program.entries) {
    std::unique_ptr<llvm::Module> module = isolate(*entry.function);
    output.kernels.push_back(cached(*module, entry, options, [&] {
      return generate(*module, entry, targets, options.listings ? &output.listings : nullptr);
    }));
  }
  return output;
}

}  // namespace treadle::compiler
