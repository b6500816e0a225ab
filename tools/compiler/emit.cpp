#include <fmt/format.h>

#include <algorithm>

#include <treadle/error.hpp>

#include "bundle/files.hpp"
#include "compiler/jobs.hpp"

namespace treadle::tools {
namespace {

std::string reflection(const compiler::Output& compiled) {
  std::string text;
  for (const bundle::Kernel& kernel : compiled.kernels) text += (text.empty() ? "[" : ",\n") + bundle::describe(kernel);
  return text + "]\n";
}

// A SPIR-V file holds one module, so it is the most portable image of one kernel.
std::string spirv(const compiler::Output& compiled) {
  if (compiled.kernels.size() > 1) throw Error("the file has several kernels; choose one with --entry");
  const std::vector<bundle::Image>& images = compiled.kernels[0].images;
  return !images.empty() && images.back().backend == Feature::vulkan ? images.back().code : "";
}

template <bool Hub>
std::string listings(const compiler::Output& compiled) {
  std::string text;
  for (const compiler::Listing& listing : compiled.listings) {
    const char* comment = Hub || listing.backend == Feature::cpu ? ";" : "//";
    const std::string& code = Hub ? listing.hub : listing.text;
    if (compiled.listings.size() > 1 && !code.empty())
      text += fmt::format("{} {} for {} ({})\n", comment, listing.kernel, name_of(listing.backend), listing.profile);
    text += code;
  }
  return text;
}

struct Format {
  std::string_view name;
  /// The target that generates it, if one alone does.
  std::optional<Feature> backend;
  /// Empty if no kernel has such code.
  std::string (*write)(const compiler::Output&);
};

constexpr Format formats[] = {
    {"ptx", Feature::cuda, listings<false>},
    {"spirv", Feature::vulkan, spirv},
    {"glsl", Feature::vulkan, listings<false>},
    {"wgsl", Feature::webgpu, listings<false>},
    {"msl", Feature::metal, listings<false>},
    {"opencl", Feature::opencl, listings<false>},
    {"cpu", Feature::cpu, listings<false>},
    {"llvm", {}, listings<true>},
    {"reflection", {}, reflection},
};

// Why there is no code to show.
std::string lack(const compiler::Output& compiled) {
  const bundle::Kernel& kernel = compiled.kernels[0];
  // An image without code only records what its language lacks.
  const auto& needs =
      !kernel.images.empty() && kernel.images.back().code.empty() ? kernel.images.back().requirements : kernel.unmet;
  if (!needs.empty())
    return fmt::format(": {}:{} needs {}", needs[0].where.file, needs[0].where.line, name_of(needs[0].feature));
  if (!kernel.images.empty() && kernel.images[0].native)
    return fmt::format(": it goes to the {} back end as it is", name_of(kernel.images[0].backend));
  return "";
}

}  // namespace

compiler::Output load(const Input& input) {
  compiler::Output output = compiler::compile(compiler::read_source(input.file, input.language), input.options);
  add_forms(output, input.forms);
  fmt::print(stderr, "{}", output.warnings);
  return output;
}

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const Format& format : formats) names.emplace_back(format.name);
  return names;
}

void emit(Input input, const std::string& name, std::filesystem::path output) {
  if (output.empty()) output = name.empty() ? input.file.filename().replace_extension(".treadle") : "-";
  const auto protect = [&](const std::filesystem::path& file) {
    if (std::error_code absent; std::filesystem::equivalent(output, file, absent))
      throw Error("the output would replace the input, " + file.string());
  };
  protect(input.file);
  std::ranges::for_each(input.forms, protect);
  if (name.empty()) return write_file(output, bundle::write(load(input).kernels, bundle::Packing::small));

  const Format& format = *std::ranges::find(formats, name, &Format::name);
  if (format.backend) input.options.backends = {*format.backend};
  input.options.listings = format.write != reflection;
  compiler::Output compiled = load(input);
  std::string text = format.write(compiled);
  if (text.empty()) throw Error(fmt::format("{} cannot be shown as {}{}", input.file.string(), name, lack(compiled)));
  write_file(output, text);
}

}  // namespace treadle::tools
