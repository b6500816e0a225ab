#include "bundle/files.hpp"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>

#include <treadle/error.hpp>

namespace treadle {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

std::error_code last_error() { return {errno, std::generic_category()}; }

std::error_code put(std::FILE* file, std::string_view bytes) {
  bool written = file && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() && std::fflush(file) == 0;
  return written ? std::error_code() : last_error();
}

std::error_code put(const std::filesystem::path& path, std::string_view bytes) {
  return put(File(open_file(path, /*writing=*/true), std::fclose).get(), bytes);
}

}  // namespace

std::FILE* open_file(const std::filesystem::path& path, bool writing) {
#ifdef _WIN32
  return _wfopen(path.c_str(), writing ? L"wbN" : L"rbN");
#else
  return std::fopen(path.c_str(), writing ? "wbe" : "rbe");
#endif
}

std::string read_file(const std::filesystem::path& path) {
  File file(open_file(path, /*writing=*/false), std::fclose);
  std::string bytes;
  char piece[1 << 14];
  while (file && !std::feof(file.get()) && !std::ferror(file.get()))
    bytes.append(piece, std::fread(piece, 1, sizeof piece, file.get()));
  if (!file || std::ferror(file.get()))
    throw CompileError("cannot read " + path.string() + ": " + last_error().message());
  return bytes;
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  std::error_code failure, ignored;
  if (path == "-") {
    failure = put(stdout, bytes);
  } else if (std::filesystem::is_other(path, ignored)) {  // such as /dev/null, which must stay what it is
    failure = put(path, bytes);
  } else {
    std::filesystem::path part = path.string() + ".part" + std::to_string(std::random_device()());
    failure = put(part, bytes);
    if (!failure) std::filesystem::rename(part, path, failure);
    if (failure) std::filesystem::remove(part, ignored);
  }
  if (failure) throw Error("cannot write " + path.string() + ": " + failure.message());
}

}  // namespace treadle
