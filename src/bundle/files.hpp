// Whole files in and out, with errors that name the path.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

namespace treadle {

/// Opens a file for its bytes, to write it anew or else to read it. No child process inherits it. Null on failure, with
/// the cause in `errno`.
std::FILE* open_file(const std::filesystem::path& path, bool writing);

/// A file's bytes. Throws `CompileError`, since the files that Treadle reads are code.
std::string read_file(const std::filesystem::path& path);

/// Replaces a file in one step, or leaves it as it was and throws `Error`. "-" is standard output.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace treadle
