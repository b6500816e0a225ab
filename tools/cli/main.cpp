// The `treadle` command: its options.
#include "cli/commands.hpp"
#include "jit/process.hpp"
#include "options.hpp"

namespace {

using namespace treadle;
using namespace treadle::tools;

// The compiler's own program reads the rest of the line.
void add_compile(CLI::App& app, int argc, char** argv) {
  app.add_subcommand("compile", "Compile kernels to a bundle, or show the code generated for them")
      ->preparse_callback([=](size_t rest) {
        std::vector<std::string> words{jit::compiler_path()};
        words.insert(words.end(), argv + argc - rest, argv + argc);
        jit::become(words);
      });
}

void add_run(CLI::App& app, RunRequest& request) {
  CLI::App& command = *app.add_subcommand("run", "Run a kernel, and print each buffer that it writes");
  add_source_options(command, request.file, request.language, request.entry, request.options);
  command.add_option("arguments", request.arguments, "NAME=1,2,3 or NAME=zeros:N or NAME=@FILE.npy, for each argument");
  command.add_option("--device", request.device,
                     "Such as cpu, cuda or vulkan:1; by default TREADLE_DEVICE, or the best");
  add_repeated(command, "--threads", "X[,Y[,Z]]", "How many threads to run", [&](const std::string& text) {
    request.threads = parse_axes<uint64_t>(text, "--threads");
  })->required();
  add_repeated(command, "--group", "X[,Y[,Z]]", "The workgroup's size, for a kernel that declares none",
               [&](const std::string& text) { request.options.group_size = parse_axes<uint32_t>(text, "--group"); });
  command.add_option("--shared", request.shared_bytes, "The workgroup memory sized at launch")->type_name("BYTES");
  command.add_option("--save", request.save, "Also write each of those buffers to DIR/NAME.npy")->type_name("DIR");
  command.add_flag("--check", request.check, "Run on every device, or that of --device, and compare each with the CPU");
  command.callback([&] { run(request); });
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Compiles and runs GPU kernels", "treadle");
  app.set_version_flag("--version", TREADLE_VERSION);
  app.require_subcommand(1);
  app.failure_message([&](const CLI::App* failed, const CLI::Error& error) {
    if (!app.get_subcommands().empty()) return CLI::FailureMessage::simple(failed, error);
    return std::string("error: start with devices, compile or run, as in: treadle run add.cpp --threads 2 a=1,2\n");
  });
  RunRequest request;
  bool json = false;
  app.add_subcommand("devices", "List the devices, and why any is skipped")
      ->callback([&] { list_devices(json); })
      ->add_flag("--json", json, "As JSON");
  add_compile(app, argc, argv);
  add_run(app, request);
  return run_program(app, argc, argv);
}
