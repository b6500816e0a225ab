#include "files.hpp"

#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>

#include <cstdlib>

#include <treadle/error.hpp>

namespace treadle::tools {

std::string read_file(const std::filesystem::path& path) {
  auto file = llvm::MemoryBuffer::getFile(path.string());
  if (!file) throw Error("cannot read " + path.string() + ": " + file.getError().message());
  return (*file)->getBuffer().str();
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  llvm::Error failure = llvm::writeToOutput(path.string(), [&](llvm::raw_ostream& stream) {
    stream << bytes;
    return llvm::Error::success();
  });
  if (failure) throw Error("cannot write " + llvm::toString(std::move(failure)));
}

std::filesystem::path cache_folder() {
  const char* folder = std::getenv("TREADLE_CACHE_DIR");
  return folder ? folder : "";
}

}  // namespace treadle::tools
