// The Python literals that a .npy file's header is made of.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace treadle::tools {

/// A string, a bare word such as a number, or a tuple, list or dict.
struct Literal {
  enum class Kind : uint8_t { string, word, sequence };
  Kind kind = Kind::word;
  /// Without its quotes, and with any escapes as they stand.
  std::string_view text;
  /// A dict has each key and then its value.
  std::vector<Literal> items;
};

/// Reads the literal that `text` starts with, and keeps views of it. Throws `Error`.
Literal parse_literal(std::string_view text);

}  // namespace treadle::tools
