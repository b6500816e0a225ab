// Names and lines in source text.
#pragma once

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <string>

namespace treadle::compiler {

/// `name` with an underscore for each byte that is no letter or digit, as identifiers need in every language.
inline std::string underscored(std::string name) {
  std::ranges::replace_if(name, [](char byte) { return !llvm::isAlnum(byte); }, '_');
  return name;
}

/// The line of `text` that `place` points into, from 1.
inline uint32_t line_at(llvm::StringRef text, const char* place) { return 1 + std::count(text.begin(), place, '\n'); }

}  // namespace treadle::compiler
