// The `treadle` command: its options.
#include <fmt/format.h>

#include "cli/commands.hpp"
#include "compile_options.hpp"

namespace {

using namespace treadle::tools;

void add_input(CLI::App& command, Input& input) {
  command.add_option("file", input.file, "A C++ kernel file, or a .treadle bundle")->required();
  command.add_option("--entry", input.options.entry, "The kernel to use, if the file has several")->type_name("NAME");
  add_source_options(command, input.options);
}

void add_compile(CLI::App& app, Input& input, std::string& form, std::filesystem::path& output) {
  CLI::App& command =
      *app.add_subcommand("compile", "Compile kernels to a bundle, or show the code generated for them");
  add_input(command, input);
  add_backend_option(command, input.options);
  command.add_option("-o,--output", output, "Where to write; by default NAME.treadle, or standard output with --emit");
  command.add_option("--emit", form, "Write this in place of a bundle")
      ->check(CLI::IsMember({"ptx", "spirv", "glsl", "cpu", "llvm", "reflection"}));
  command.callback([&] { compile(input, form, output); });
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Compiles and runs GPU kernels written in C++", "treadle");
  app.set_version_flag("--version", TREADLE_VERSION);
  app.require_subcommand(1);
  Input input;
  std::string form;
  std::filesystem::path output;
  add_compile(app, input, form, output);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::string_view cause = error.what();
    fmt::print(stderr, "{}{}\n", cause.find("error: ") == cause.npos ? "error: " : "", cause);
    return 1;
  }
}
