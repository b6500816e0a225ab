// Whole files in and out, with errors that name the path.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace treadle::tools {

/// A file's bytes. Throws `Error`.
std::string read_file(const std::filesystem::path& path);

/// Replaces a file, or leaves it as it was and throws `Error`. "-" is standard output.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// The folder that TREADLE_CACHE_DIR names for compiled kernels, or an empty path.
std::filesystem::path cache_folder();

}  // namespace treadle::tools
