#include "compiler/compiler.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/thread.h>

#include <future>

#include <treadle/error.hpp>

#include "bundle/abi.hpp"
#include "bundle/files.hpp"
#include "compiler/cache.hpp"
#include "compiler/debug/debug.hpp"
#include "compiler/languages.hpp"
#include "compiler/limits.hpp"
#include "compiler/pipeline.hpp"

namespace treadle::compiler {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

// The deepest expression that `check_text` allows takes Clang 8 KiB for each operator. Only what is used is mapped.
constexpr unsigned stack_bytes = 256 << 20;

void keep_profile(std::vector<Target>& targets, const std::string& name) {
  std::vector<std::string> names;
  for (Target& target : targets) {
    for (const Profile& profile : target.profiles) names.push_back(profile.name);
    std::erase_if(target.profiles, [&](const Profile& profile) { return profile.name != name; });
    for (Profile& profile : target.profiles) profile.on_request = false;
  }
  if (!llvm::is_contained(names, name))
    throw CompileError(fmt::format("there is no profile '{}'; there are {}", name, fmt::join(names, ", ")));
}

std::vector<Target> chosen_targets(const Options& options) {
  if (options.debug) return {debug::target(options.processor)};
  std::vector<Target> targets{cpu_target(options.processor), cuda_target(), vulkan_target(), webgpu_target(),
                              opencl_target()};
  if (!options.backends.empty()) {
    // No back end runs this one, so it is compiled for only when it is asked for.
    targets.push_back(metal_target());
    std::erase_if(targets, [&](const Target& target) { return !llvm::is_contained(options.backends, target.backend); });
  }
  if (!options.profile.empty()) keep_profile(targets, options.profile);
  return targets;
}

void check_size(const std::filesystem::path& file, uintmax_t bytes) {
  if (bytes > max_source_bytes)
    throw CompileError(fmt::format("{}: error: a source may take {} MiB, and this has {} bytes", file.string(),
                                   max_source_bytes >> 20, bytes));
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
  if (!is_group_size(size))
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

Source read_source(const std::filesystem::path& file, Language language) {
  std::error_code unknown;
  const uintmax_t bytes = std::filesystem::file_size(file, unknown);
  if (!unknown && file.extension() != ".treadle" && language != Language::Bundle) check_size(file, bytes);
  return {file, read_file(file), language};
}

Output compile(Source source, const Options& options) {
  llvm::ArrayRef bytes(source.text.data(), source.text.size());
  if (std::string text; llvm::hasUTF16ByteOrderMark(bytes) && llvm::convertUTF16ToUTF8String(bytes, text))
    source.text = std::move(text);
  if (source.text.starts_with(byte_order_mark)) source.text.erase(0, byte_order_mark.size());
  if (!bundle::is_bundle(source.text)) check_size(source.path, source.text.size());
  if (source.language == Language::Auto) source.language = detect_language(source);
  if (source.language == Language::Bundle) return read_bundle(source, options);

  if (options.group_size) check_group(*options.group_size);
  for (const auto& [name, size] : options.group_sizes) check_group(size);

  std::packaged_task<Output()> task([&] {
    Options ordinary = options;
    ordinary.debug = false;
    Output output = compile_source(source, ordinary);
    if (options.debug) use_debug_builds(output, source, options);
    return output;
  });
  llvm::thread(std::optional(stack_bytes), [&] { task(); }).join();
  return task.get_future().get();
}

Output compile(const std::filesystem::path& file, const Options& options) {
  return compile(read_source(file), options);
}

}  // namespace treadle::compiler
