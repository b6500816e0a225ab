#include "compiler/frontend/ptx/native.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/frontend/foreign.hpp"
#include "compiler/frontend/interface.hpp"
#include "compiler/limits.hpp"

namespace treadle::compiler {
namespace {

// The driver has the last word on an architecture; these spare it the cases that features can tell.
std::vector<Feature> features_for(llvm::StringRef architecture, Language language) {
  unsigned number = 0;
  bool exact = architecture.ends_with("a") || language == Language::Cubin;
  architecture.drop_front(3).take_while(llvm::isDigit).getAsInteger(10, number);
  if (number == 90 && exact) return {Feature::sm_90a};
  return number >= 80 ? std::vector{Feature::sm_80} : std::vector<Feature>{};
}

void settle_group(KernelInfo& info, const NativeKernel& kernel, const Options& options) {
  std::optional<std::array<uint32_t, 3>> size =
      kernel.group_size ? kernel.group_size : chosen_group_size(info, options);
  info.group_size =
      size.value_or(std::array<uint32_t, 3>{uint32_t(std::min<uint64_t>(usual_threads, kernel.most_threads)), 1, 1});
  info.whole_groups = true;
  info.group_guessed = !size;
  double threads = 1.0 * info.group_size[0] * info.group_size[1] * info.group_size[2];
  if (threads < 1 || threads > static_cast<double>(kernel.most_threads))
    throw CompileError(fmt::format("{}:{}: error: {} cannot have a workgroup of {}; it takes at most {} threads",
                                   info.where.file, info.where.line, info.name, fmt::join(info.group_size, ","),
                                   kernel.most_threads));
}

}  // namespace

TypeInfo native_parameter(uint32_t size) { return size == sizeof(uint64_t) ? untyped_buffer() : untyped_value(size); }

Program native_program(const Source& source, const Options& options, const std::string& architecture,
                       const std::vector<NativeKernel>& kernels) {
  std::vector<std::string> symbols;
  symbols.reserve(kernels.size());
  for (const NativeKernel& kernel : kernels) symbols.push_back(kernel.symbol);
  Program program;
  for (auto [kernel, name] : llvm::zip(kernels, kernel_names(symbols))) {
    Entry& entry = program.entries.emplace_back(Entry{.info = {.name = name, .where = {source.path, kernel.line}}});
    for (auto [index, type] : llvm::enumerate(kernel.parameters))
      add_parameter(entry.info, type.name.empty() ? fmt::format("param_{}", index) : type.name, type);
    for (BufferInfo& buffer : entry.info.buffers) buffer.reads = true;
    settle_group(entry.info, kernel, options);
    bundle::Image& image = entry.native.emplace_back(bundle::Image{.backend = Feature::cuda,
                                                                   .profile = architecture,
                                                                   .code = source.text,
                                                                   .entry = kernel.symbol,
                                                                   .native = true});
    for (Feature feature : features_for(architecture, source.language))
      image.requirements.push_back({feature, entry.info.where});
  }
  return program;
}

}  // namespace treadle::compiler
