#include "compiler/installation.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>

#include <treadle/error.hpp>

namespace treadle::compiler {
namespace {

std::filesystem::path own_program() { return llvm::sys::fs::getMainExecutable(nullptr, nullptr); }

std::filesystem::path installed(const char* part) { return own_program().parent_path().parent_path() / part; }

// With links resolved, so that every build folder of one machine gives a header the same name.
std::filesystem::path required(const char* part) {
  std::error_code absent;
  std::filesystem::path path = std::filesystem::canonical(installed(part), absent);
  if (absent)
    throw CompileError(installed(part).string() + " is missing; " + own_program().filename().string() +
                       " works only inside Treadle's whole folder, so move that or make a link");
  return path;
}

}  // namespace

const std::string& compiler_identity() {
  static const std::string identity = [] {
    auto program = llvm::MemoryBuffer::getFile(own_program().string());
    return program ? llvm::toHex(llvm::BLAKE3::hash<20>(llvm::arrayRefFromStringRef((*program)->getBuffer()))) : "";
  }();
  return identity;
}

std::filesystem::path include_folder() { return required("include/treadle").parent_path(); }

std::filesystem::path llvm_program(const char* name) { return required("libexec/treadle/llvm") / "bin" / name; }

std::optional<std::string> slangc_program() {
  if (std::string own = installed("libexec/treadle/slang/slangc"); llvm::sys::fs::can_execute(own)) return own;
  if (auto found = llvm::sys::findProgramByName("slangc")) return *found;
  return {};
}

}  // namespace treadle::compiler
