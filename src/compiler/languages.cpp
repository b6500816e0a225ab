#include "compiler/languages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/Support/Regex.h>

#include <treadle/error.hpp>

namespace treadle::compiler {

namespace {

using namespace std::string_view_literals;

struct Row {
  Language language;
  std::string_view title;
  /// Null for a language that is refused.
  FrontEnd* parse;
  std::vector<std::string_view> extensions;
  /// How a binary starts.
  std::vector<std::string_view> magic;
  /// A regular expression that text in the language is likely to match, and text in the languages below it is not.
  std::string_view mark;
};

const std::vector<Row>& rows() {
  // clang-format off
  static const std::vector<Row> table = {
      {Language::Bundle, "a bundle", nullptr, {".treadle"}, {"TREADLE\0"sv}, ""},

      {Language::Cpp, "C++", parse_cpp, {".cpp", ".cc", ".cxx", ".c++", ".hpp", ".h"}, {}, "TREADLE_(KERNEL|INSTANTIATE)|<treadle/"},

      {Language::Sycl, "SYCL", nullptr, {".sycl"}, {}, "include *<(sycl|CL)/sycl"},

      {Language::Dxil, "DXIL", nullptr, {".dxil", ".cso"}, {"DXBC", "DXIL"}, "target triple = \"dxil"},

      {Language::Llvm, "LLVM IR", parse_llvm, {".bc", ".ll"}, {"BC\xC0\xDE", "\xDE\xC0\x17\x0B"}, "^(target triple =|define .*@)"},

      {Language::Ptx, "PTX", parse_ptx, {".ptx"}, {}, "^[ \t]*\\.target[ \t]+sm_"},

      {Language::Cubin, "cubin", parse_cubin, {".cubin"}, {"\177ELF"}, ""},

      {Language::Wgsl, "WGSL", parse_wgsl, {".wgsl"}, {}, "@(compute|workgroup_size)"},

      {Language::Spirv, "SPIR-V", parse_spirv, {".spv"}, {"\x03\x02\x23\x07", "\x07\x23\x02\x03"}, ""},

      {Language::Glsl, "GLSL", parse_glsl, {".comp", ".glsl"}, {}, "^[ \t]*#[ \t]*version[ \t]+[0-9]|layout *\\( *local_size_"},

      {Language::Hlsl, "HLSL", parse_hlsl, {".hlsl"}, {}, "\\[ *[nN]um[tT]hreads *\\("},

      {Language::Msl, "MSL", parse_msl, {".metal", ".msl"}, {}, "<metal_|namespace +metal|\\[\\[ *(buffer *\\(|thread_position_in)"},

      {Language::Hip, "HIP", parse_cuda, {".hip"}, {}, "include *[<\"]hip/|hip(Thread|Block)Idx_"},

      {Language::Cuda, "CUDA", parse_cuda, {".cu", ".cuh"}, {}, "__global__"},

      {Language::OpenCl, "OpenCL C", parse_opencl, {".cl"}, {}, "__kernel|get_(global|local)_id|kernel +void"},
  };
  // clang-format on
  return table;
}

bool is_binary(const Source& source, const Row& row) {
  return llvm::any_of(row.magic, [&](std::string_view magic) { return source.text.starts_with(magic); });
}

}  // namespace

Language detect_language(const Source& source) {
  for (const Row& row : rows())
    if (is_binary(source, row)) return row.language;
  std::string extension = llvm::StringRef(source.path.extension().native()).lower();
  auto named = llvm::find_if(rows(), [&](const Row& row) { return llvm::is_contained(row.extensions, extension); });
  bool is_cpp = named != rows().end() && named->language == Language::Cpp;
  if (named != rows().end() && !is_cpp) return named->language;
  // HIP, SYCL and CUDA are often kept in .cpp files.
  constexpr Language like_cpp[] = {Language::Cpp, Language::Sycl, Language::Hip, Language::Cuda};
  for (const Row& row : rows())
    if (!row.mark.empty() && (!is_cpp || llvm::is_contained(like_cpp, row.language)) &&
        llvm::Regex(row.mark, llvm::Regex::Newline).match(source.text))
      return row.language;
  if (is_cpp) return Language::Cpp;
  std::vector<std::string_view> names;
  for (const Row& row : rows())
    if (row.parse) names.push_back(name_of(row.language));
  throw CompileError(
      fmt::format("{}: neither the name nor the content shows a kernel's language; give it with --language, LANGUAGE "
                  "in CMake, or a treadle::Language: one of {}",
                  source.path.string(), fmt::join(names, ", ")));
}

Program parse(const Source& source, const Options& options, llvm::LLVMContext& context, Output& output) {
  const Row& row = *llvm::find_if(rows(), [&](const Row& row) { return row.language == source.language; });
  if (!row.parse) throw CompileError(fmt::format("{}: {} is not supported", source.path.string(), row.title));
  if (!row.mark.empty() && !is_binary(source, row)) check_text(source);
  Program program = row.parse(source, options, context, output);
  constexpr const char* cpp_hint =
      "; mark a function with TREADLE_KERNEL, or name an instance of a template with TREADLE_INSTANTIATE";
  if (program.entries.empty())
    throw CompileError(fmt::format("{}: there is no kernel in it, read as {}{}", source.path.string(), row.title,
                                   row.language == Language::Cpp ? cpp_hint : ""));
  return program;
}

}  // namespace treadle::compiler
