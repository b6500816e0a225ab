#include "fuzz/target.hpp"

#include <set>
#include <stdexcept>

#include "bundle/files.hpp"

namespace treadle::fuzz {

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(std::string("it is not so that ") + property);
}

std::vector<std::string> seed_files(std::string_view extension) {
  std::vector<std::string> files;
  for (const auto& path : std::set<std::filesystem::path>(std::filesystem::directory_iterator(FUZZ_SEEDS), {}))
    if (path.extension() == extension) files.push_back(read_file(path));
  return files;
}

}  // namespace treadle::fuzz
