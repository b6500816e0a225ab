// What the compiler's program tells the program that started it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace treadle::bundle {

/// The outcome of one compilation.
struct Reply {
  /// Empty if it failed.
  std::string bundle;
  /// The warnings, or else the error.
  std::string messages;
  /// If the error is `Unsupported`: its subject, capability, expected and actual.
  std::vector<std::string> unsupported;
  /// Every file that was read.
  std::vector<std::string> dependencies;
  /// In the cache: the request, and the state of those files.
  std::string request, state;
  /// For `treadle_add_kernels`: the generated header.
  std::string header;
};

/// A reply as bytes, with a checksum.
std::string write_reply(const Reply& reply);

/// Nothing if the bytes are damaged.
std::optional<Reply> read_reply(std::string_view bytes);

}  // namespace treadle::bundle
