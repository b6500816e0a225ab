// The limits on a source, in every language. docs/kernel-language.md states them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace treadle::compiler {

/// Leaves room for the PTX of a large library, and fits in one record of a bundle.
inline constexpr size_t max_source_bytes = size_t{64} << 20;

/// How deep brackets, and types, may nest: the least that the C++ standard recommends.
inline constexpr size_t max_nesting = 256;

/// Parsers recurse at each operator of an expression.
inline constexpr size_t max_operators = 16'384;

/// What the macros that a file defines add to it: eight for each instruction that a kernel may have.
inline constexpr size_t max_macro_tokens = 4'000'000;

/// As deep as Clang instantiates templates.
inline constexpr size_t max_call_depth = 1024;

/// In a kernel whose calls are inlined, or in an unrolled loop. A driver would take minutes over this many.
inline constexpr size_t max_instructions = 500'000;

/// The members of an argument's type, and theirs. Each level of structs can double them.
inline constexpr size_t max_type_parts = 65'536;

/// Every CUDA device takes this many threads in a group, and no device takes more.
inline constexpr uint64_t max_group_threads = 1024;

/// The size of group that most kernels are written for.
inline constexpr uint32_t usual_threads = 256;

/// Whether these sizes along the axes make a group of 1 to `max_group_threads` threads.
constexpr bool is_group_size(const auto& sizes) {
  double threads = 1;
  for (const auto size : sizes) threads *= size > 0 ? static_cast<double>(size) : 0;
  return threads >= 1 && threads <= max_group_threads;
}

}  // namespace treadle::compiler
