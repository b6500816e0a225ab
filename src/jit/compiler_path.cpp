#include <sstream>

#include <treadle/error.hpp>

#include "jit/process.hpp"
#include "runtime/system.hpp"

namespace treadle::jit {

std::filesystem::path compiler_path() {
  if (std::string_view chosen = system::environment("TREADLE_COMPILER"); !chosen.empty()) return chosen;
  std::error_code absent;
  std::filesystem::path built = TREADLE_BUILT;
  std::vector<std::filesystem::path> folders{std::filesystem::read_symlink("/proc/self/exe", absent).parent_path(),
                                             built.parent_path()};
  std::istringstream search{std::string(system::environment("PATH"))};
  for (std::string folder; std::getline(search, folder, ':');) folders.emplace_back(folder);
  for (const std::filesystem::path& folder : folders)
    if (folder.is_absolute() && std::filesystem::is_regular_file(folder / built.filename(), absent))
      return folder / built.filename();
  throw CompileError(
      "compiling needs the program treadle-compiler: put it beside this one or on the PATH, or name it in "
      "TREADLE_COMPILER");
}

}  // namespace treadle::jit
