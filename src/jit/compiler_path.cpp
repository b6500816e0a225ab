#include <dlfcn.h>

#include <sstream>

#include <treadle/error.hpp>

#include "jit/process.hpp"
#include "runtime/system.hpp"

namespace treadle::jit {

std::filesystem::path compiler_path() {
  if (std::string_view chosen = system::environment("TREADLE_COMPILER"); !chosen.empty()) return chosen;
  std::error_code absent;
  std::vector folders{std::filesystem::read_symlink("/proc/self/exe", absent).parent_path()};
  // The runtime is in lib/ of a build folder or an archive, and at the top of the Python package.
  if (Dl_info runtime; dladdr(reinterpret_cast<void*>(&system::cache_folder), &runtime)) {
    const std::filesystem::path home = std::filesystem::canonical(runtime.dli_fname, absent).parent_path();
    folders.insert(folders.end(), {home / "bin", home.parent_path() / "bin"});
  }
  std::istringstream search{std::string(system::environment("PATH"))};
  for (std::string folder; std::getline(search, folder, ':');) folders.emplace_back(folder);
  for (const std::filesystem::path& folder : folders)
    if (std::filesystem::path program = folder / "treadle-compiler";
        program.is_absolute() && std::filesystem::is_regular_file(program, absent))
      return program;
  throw CompileError(
      "compiling needs the program treadle-compiler: put it beside this one or on the PATH, or name it in "
      "TREADLE_COMPILER");
}

}  // namespace treadle::jit
