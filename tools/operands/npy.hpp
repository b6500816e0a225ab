// NumPy's .npy files.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <treadle/reflection.hpp>

namespace treadle::tools {

/// An array with its last axis contiguous, in the host's byte order.
struct Array {
  /// A number, an array of two for a complex one, or a record. Its spelling is NumPy's name for it.
  TypeInfo element;
  std::vector<size_t> shape;
  std::string bytes;
};

/// Reads a file's bytes, of any version, byte order and axis order. Throws `Error` unless they hold numbers, or records
/// of those.
Array parse_npy(std::string_view file);

/// The same from a file, which errors name.
Array read_npy(const std::filesystem::path& path);

/// The bytes of a file. The array has no bf16, and its records no padding.
std::string to_npy(const Array& array);

}  // namespace treadle::tools
