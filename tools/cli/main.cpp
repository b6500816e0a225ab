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

void add_run(CLI::App& app, Input& input, RunRequest& request) {
  CLI::App& command = *app.add_subcommand("run", "Run a kernel, and print each buffer that it writes");
  add_input(command, input);
  command.add_option("arguments", request.arguments, "NAME=1,2,3 or NAME=zeros:N or NAME=@FILE.npy, for each argument");
  command.add_option("--device", request.device,
                     "Such as cpu, cuda or vulkan:1; by default TREADLE_DEVICE, or the best");
  auto add_axes = [&](const char* name, auto& sizes, const char* help) {
    // One word, so that the kernel's arguments may follow it.
    return command.add_option(name, sizes, help)->delimiter(',')->allow_extra_args(false)->type_name("X[,Y[,Z]]");
  };
  add_axes("--threads", request.threads, "How many threads to run")->required();
  add_axes("--group", request.group, "The workgroup's size, for a kernel that declares none");
  command.add_option("--shared", request.shared_bytes, "The workgroup memory for dynamic_shared")->type_name("BYTES");
  command.add_option("--save", request.save, "Also write each of those buffers to DIR/NAME.npy")->type_name("DIR");
  command.callback([&] { run(input, request); });
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Compiles and runs GPU kernels written in C++", "treadle");
  app.set_version_flag("--version", TREADLE_VERSION);
  app.require_subcommand(1);
  Input input;
  std::string form;
  std::filesystem::path output;
  RunRequest request;
  bool json = false;
  app.add_subcommand("devices", "List the devices, and why any is skipped")
      ->callback([&] { list_devices(json); })
      ->add_flag("--json", json, "As JSON");
  add_compile(app, input, form, output);
  add_run(app, input, request);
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
