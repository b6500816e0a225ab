// NumPy's .npy files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <treadle/reflection.hpp>

namespace treadle::tools {

/// An array of numbers with its last axis contiguous, in the host's byte order.
struct Array {
  DType type;
  std::vector<size_t> shape;
  std::string bytes;
};

/// Reads an array of any byte order and either axis order. A complex number becomes two along one more axis. Throws
/// `Error` for anything else that is not plain numbers.
Array read_npy(const std::filesystem::path& path);

/// Writes an array, whose type is not bf16. Throws `Error`.
void write_npy(const std::filesystem::path& path, const Array& array);

}  // namespace treadle::tools
