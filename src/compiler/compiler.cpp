#include "compiler/compiler.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/ConvertUTF.h>

#include <treadle/error.hpp>

#include "bundle/abi.hpp"
#include "bundle/files.hpp"
#include "compiler/cache.hpp"
#include "compiler/debug/debug.hpp"
#include "compiler/languages.hpp"
#include "compiler/pipeline.hpp"

namespace treadle::compiler {
namespace {

// Every CUDA device takes this many threads in a group, and no device takes more.
constexpr uint32_t max_group_threads = 1024;

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::vector<Target> chosen_targets(const Options& options) {
  if (options.debug) return {debug::target(options.processor)};
  std::vector<Target> targets{cpu_target(options.processor), cuda_target(), vulkan_target(), webgpu_target(),
                              opencl_target()};
  if (options.backends.empty()) return targets;
  // No back end runs this one, so it is compiled for only when it is asked for.
  targets.push_back(metal_target());
  std::erase_if(targets, [&](const Target& target) { return !llvm::is_contained(options.backends, target.backend); });
  return targets;
}

Output read_bundle(const Source& source, const Options& options) {
  if (options.listings) throw CompileError(source.path.string() + " is a bundle; only its reflection can be shown");
  if (!options.constants.empty())
    throw CompileError(source.path.string() + " is a bundle, whose constants are fixed; compile its source");
  bundle::Reader reader(source.text, source.path);
  Output output;
  for (size_t index : select_kernels(reader.names(), options.entry, source.path))
    output.kernels.push_back(reader.read(index));
  return output;
}

void check_group(const std::array<uint32_t, 3>& size) {
  double threads = 1.0 * size[0] * size[1] * size[2];
  if (threads < 1 || threads > max_group_threads)
    throw CompileError(
        fmt::format("a workgroup has 1 to {} threads, so it cannot be {}", max_group_threads, fmt::join(size, ",")));
}

// A setting that reaches nothing is a mistake in its name.
void check_settings(const std::vector<Entry>& entries, const std::vector<std::string>& names, const Options& options,
                    const std::filesystem::path& file) {
  for (const auto& [name, size] : options.group_sizes) {
    const KernelInfo& kernel = entries[select_kernels(names, name, file)[0]].info;
    if (kernel.whole_groups && kernel.group_size != size)
      throw CompileError(
          fmt::format("{}: the group of {} is already {}", file.string(), name, fmt::join(kernel.group_size, ",")));
  }
  if (!options.constants.empty() &&
      llvm::all_of(entries, [](const Entry& entry) { return entry.info.constants.empty(); }))
    throw CompileError(
        fmt::format("{}: there is no specialisation constant '{}'", file.string(), options.constants.begin()->first));
}

bundle::Kernel compile_entry(Entry& entry, const Options& options, Output& output) {
  bundle::Kernel kernel{.info = entry.info};
  if (entry.function) {
    std::unique_ptr<llvm::Module> module = isolate(*entry.function);
    kernel = cached(*module, entry, options, [&] {
      return generate(*module, entry, chosen_targets(options), options.listings ? &output.listings : nullptr);
    });
  }
  kernel.images.insert(kernel.images.begin(), entry.native.begin(), entry.native.end());
  return kernel;
}

// A debug build takes each kernel's interface from the `ordinary` one: its own code would suggest another group.
Output compile_source(const Source& source, const Options& options, std::span<const bundle::Kernel> ordinary = {}) {
  Output output;
  llvm::LLVMContext context;
  Program program = parse(source, options, context, output);
  std::vector<std::string> names;
  names.reserve(program.entries.size());
  for (const Entry& entry : program.entries) names.push_back(entry.info.name);
  check_settings(program.entries, names, options, source.path);
  std::vector<Entry> entries = std::exchange(program.entries, {});
  for (size_t index : select_kernels(names, options.entry, source.path)) {
    Entry& entry = program.entries.emplace_back(std::move(entries[index]));
    entry.info.block_bytes = std::max<uint32_t>(entry.info.block_bytes, sizeof(abi::Header));
  }
  if (program.module) flatten_program(program, options);
  for (auto [index, entry] : llvm::enumerate(program.entries)) {
    if (entry.finish) entry.finish(entry, output.warnings);
    entry.debug = options.debug;
    if (entry.debug) entry.info = ordinary[index].info;
    output.kernels.push_back(compile_entry(entry, options, output));
  }
  return output;
}

// The source is read a second time, so that every other device runs just what it would have.
void use_debug_builds(Output& output, const Source& source, const Options& options) {
  if (!options.backends.empty() && !llvm::is_contained(options.backends, Feature::cpu)) return;
  const auto is_for_cpu = [](const auto& code) { return code.backend == Feature::cpu; };
  Output built = compile_source(source, options, output.kernels);
  for (auto [kernel, debug] : llvm::zip(output.kernels, built.kernels))
    if (!debug.images.empty() && debug.images.back().debug) {
      std::erase_if(kernel.images, is_for_cpu);
      kernel.images.push_back(std::move(debug.images.back()));
    }
  std::erase_if(output.listings, is_for_cpu);
  llvm::append_range(output.listings, built.listings);
}

}  // namespace

std::vector<size_t> select_kernels(const std::vector<std::string>& names, const std::string& entry,
                                   const std::filesystem::path& file) {
  if (names.empty()) throw CompileError(file.string() + ": there is no kernel in it");
  std::vector<size_t> selected;
  for (auto [index, name] : llvm::enumerate(names))
    if (entry.empty() || name == entry) selected.push_back(index);
  if (selected.empty())
    throw CompileError(
        fmt::format("{}: there is no kernel '{}'; it has {}", file.string(), entry, fmt::join(names, ", ")));
  return selected;
}

Source read_source(const std::filesystem::path& file, Language language) { return {file, read_file(file), language}; }

Output compile(Source source, const Options& options) {
  llvm::ArrayRef bytes(source.text.data(), source.text.size());
  if (std::string text; llvm::hasUTF16ByteOrderMark(bytes) && llvm::convertUTF16ToUTF8String(bytes, text))
    source.text = std::move(text);
  if (source.text.starts_with(byte_order_mark)) source.text.erase(0, byte_order_mark.size());
  if (source.language == Language::Auto) source.language = detect_language(source);
  if (source.language == Language::Bundle) return read_bundle(source, options);

  if (options.group_size) check_group(*options.group_size);
  for (const auto& [name, size] : options.group_sizes) check_group(size);

  Options ordinary = options;
  ordinary.debug = false;
  Output output = compile_source(source, ordinary);
  if (options.debug) use_debug_builds(output, source, options);
  return output;
}

Output compile(const std::filesystem::path& file, const Options& options) {
  return compile(read_source(file), options);
}

}  // namespace treadle::compiler
