#include <fmt/format.h>

#include <treadle/error.hpp>

#include "cli/commands.hpp"
#include "files.hpp"

namespace treadle::tools {
namespace {

compiler::Output read_bundle(const Input& input, std::string_view bytes) {
  bundle::Reader reader(bytes, input.file);
  compiler::Output output;
  for (size_t index : compiler::select_kernels(reader.names(), input.options.entry, input.file))
    output.kernels.push_back(reader.read(index));
  return output;
}

std::string reflection(const compiler::Output& compiled) {
  std::string text;
  for (const bundle::Kernel& kernel : compiled.kernels) text += (text.empty() ? "[" : ",\n") + bundle::describe(kernel);
  return text + "]\n";
}

// A SPIR-V file holds one module, so it is the most portable image of one kernel.
std::string spirv(const compiler::Output& compiled) {
  if (compiled.kernels.size() > 1) throw Error("the file has several kernels; choose one with --entry");
  if (compiled.kernels[0].images.empty()) throw Error(compiled.kernels[0].info.name + " has no form for Vulkan");
  return compiled.kernels[0].images.back().code;
}

std::string listings(const compiler::Output& compiled, bool hub) {
  std::string text;
  for (const compiler::Listing& listing : compiled.listings) {
    const char* comment = hub || listing.backend == Feature::cpu ? ";" : "//";
    if (compiled.listings.size() > 1)
      text += fmt::format("{} {} for {} ({})\n", comment, listing.kernel, name_of(listing.backend), listing.profile);
    text += hub ? listing.hub : listing.text;
  }
  if (text.empty()) throw Error("no kernel in the file has that form");
  return text;
}

}  // namespace

compiler::Output load(const Input& input) {
  std::string bytes = read_file(input.file);
  if (bundle::is_bundle(bytes) || input.file.extension() == ".treadle") {
    if (input.options.listings) throw Error(input.file.string() + " is a bundle; only its reflection can be shown");
    return read_bundle(input, bytes);
  }
  compiler::Output output = compiler::compile(input.file, input.options);
  fmt::print(stderr, "{}", output.warnings);
  return output;
}

void compile(Input input, const std::string& form, std::filesystem::path output) {
  if (output.empty()) output = form.empty() ? input.file.filename().replace_extension(".treadle") : "-";
  if (std::error_code absent; std::filesystem::equivalent(output, input.file, absent))
    throw Error("the output would replace the input, " + input.file.string());
  if (form == "ptx") input.options.backends = {Feature::cuda};
  if (form == "glsl" || form == "spirv") input.options.backends = {Feature::vulkan};
  if (form == "cpu") input.options.backends = {Feature::cpu};
  input.options.listings = !form.empty() && form != "reflection";
  compiler::Output compiled = load(input);
  write_file(output, form.empty()           ? bundle::write(compiled.kernels)
                     : form == "reflection" ? reflection(compiled)
                     : form == "spirv"      ? spirv(compiled)
                                            : listings(compiled, form == "llvm"));
}

}  // namespace treadle::tools
