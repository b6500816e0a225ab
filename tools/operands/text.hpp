// Taking words apart.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace treadle::tools {

/// Removes `prefix` from `text`, if it starts so.
inline bool consume(std::string_view& text, std::string_view prefix) {
  bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

/// The parts of `text` between separators, without spaces at their ends. Empty text has none.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0, end = 0; !text.empty() && end != text.npos; start = end + 1) {
    end = text.find(separator, start);
    std::string_view part = text.substr(start, end - start);
    part = part.substr(0, part.find_last_not_of(' ') + 1);
    parts.push_back(part.substr(part.empty() ? 0 : part.find_first_not_of(' ')));
  }
  return parts;
}

/// The number that all of `text` is, if any.
inline std::optional<size_t> parse_count(std::string_view text) {
  size_t count = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return error == std::errc() && end == text.end() ? std::optional(count) : std::nullopt;
}

/// `start` times every extent, or the largest `size_t` if that overflows.
inline size_t product(const std::vector<size_t>& extents, size_t start = 1) {
  for (size_t extent : extents)
    if (__builtin_mul_overflow(start, extent, &start)) start = SIZE_MAX;
  return start;
}

}  // namespace treadle::tools
