// treadle-compiler, which is also `treadle compile`: its options.
#include "compiler/jobs.hpp"
#include "options.hpp"

int main(int argc, char** argv) {
  using namespace treadle;
  using namespace treadle::tools;

  CLI::App app("Compiles kernels to a bundle, or shows the code generated for them", "treadle compile");
  Input input;
  compiler::Options& options = input.options;
  std::string format;
  std::filesystem::path output;
  bool embeds = false, relative = false, replies = false;
  add_source_options(app, input.file, input.language, options.entry, options);
  add_repeated(app, "--group", "[KERNEL=]X[,Y[,Z]]", "The workgroup's size, for kernels that declare none",
               [&](const std::string& setting) {
                 size_t equals = setting.rfind('=');
                 auto size = parse_axes<uint32_t>(setting.substr(equals + 1), "--group");
                 if (equals == setting.npos)
                   options.group_size = size;
                 else
                   options.group_sizes[setting.substr(0, equals)] = size;
               });
  add_repeated(app, "--backend", "NAME", "Compile for this back end; by default all", [&](const std::string& name) {
    options.backends.push_back(feature_named(name).value_or(Feature::cpu));
  })->check(CLI::IsMember({"cpu", "cuda", "vulkan", "webgpu", "opencl"}));
  add_repeated(app, "--processor", "NAME", "Compile CPU code for this family; by default this machine's",
               [&](const std::string& name) { options.processor = feature_named(name).value_or(options.processor); })
      ->check(CLI::IsMember({"x86_64", "aarch64"}));
  app.add_option("--profile", options.profile, "Generate only this form, such as avx2 or sm_80")->type_name("NAME");
  add_repeated(app, "--form", "FILE", "PTX, a cubin or WGSL that its own back end runs in place of generated code",
               [&](const std::string& file) { input.forms.emplace_back(file); });
  app.add_option("-o,--output", output, "Where to write; by default NAME.treadle, or standard output with --emit");
  app.add_option("--emit", format, "Write this in place of a bundle")->check(CLI::IsMember(format_names()));
  app.add_option("--cache", options.cache, "Keep compiled kernels here between runs")->type_name("DIR");
  // These are for Treadle's own use, and an empty group hides them.
  app.add_flag("--embed", embeds)->group("");
  app.add_flag("--relative", relative)->group("");
  app.add_flag("--reply", replies)->group("");
  app.callback([&] {
    if (replies) return reply(input);
    if (const char* folder = std::getenv("TREADLE_CACHE_DIR"); folder && options.cache.empty()) options.cache = folder;
    if (relative) return embed_relative(input, output, {argv + 1, argv + argc});
    embeds ? embed(input, output) : emit(input, format, output);
  });
  return run_program(app, argc, argv);
}
