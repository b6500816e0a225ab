// What treadle-compiler does. main.cpp reads the command line into these.
#pragma once

#include "compiler/compiler.hpp"

namespace treadle::tools {

/// The file to compile.
struct Input {
  std::filesystem::path file;
  Language language = Language::Auto;
  compiler::Options options;
  /// Files with other forms of its kernels, best first.
  std::vector<std::filesystem::path> forms;
};

/// Compiles the input. Warnings go to standard error.
compiler::Output load(const Input& input);

/// Puts the code in `files` ahead of what was generated for the kernels of the same names. Throws `CompileError` if a
/// form's parameters or group differ from its kernel's.
void add_forms(compiler::Output& output, const std::vector<std::filesystem::path>& files);

/// What `emit` can write besides a bundle.
std::vector<std::string> format_names();

/// `treadle compile`: writes the format called `name`, or a bundle if that is empty.
void emit(Input input, const std::string& name, std::filesystem::path output);

/// For `treadle_add_kernels`: writes the bundle `output`, and beside it .hpp, .cpp and .d files.
void embed(Input input, const std::filesystem::path& output);

/// The same, but the files name all that is in the working folder by relative paths. So they suit any copy of that
/// folder, and the cache keeps them whole. `words` are the command's arguments.
void embed_relative(Input input, const std::filesystem::path& output, std::span<char* const> words);

/// For `treadle::compile`: takes the file's bytes from standard input, and writes a `bundle::Reply` to standard output.
void reply(const Input& input);

/// The structs and handles of a generated header, from reflection alone. `module` names the kernels' `Module`.
std::string write_handles(const std::vector<bundle::Kernel>& kernels, const std::filesystem::path& file,
                          const std::string& module);

}  // namespace treadle::tools
