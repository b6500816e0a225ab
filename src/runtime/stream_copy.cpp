#include "runtime/stream_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace treadle::system {

#ifdef __x86_64__

namespace {

constexpr size_t line_bytes = 64;

/// A core fetches ahead within each page, so it reads several pages at once faster than one.
constexpr size_t page_bytes = 4096, pages_at_once = 4, stride_bytes = page_bytes * pages_at_once;

[[gnu::target("avx2")]] void stream_strides(std::byte* destination, const std::byte* source, size_t bytes) {
  for (size_t first = 0; first < bytes; first += stride_bytes)
    for (size_t line = first; line < first + page_bytes; line += line_bytes)
      for (size_t at = line; at < first + stride_bytes; at += page_bytes) {
        const auto* from = reinterpret_cast<const __m256i*>(source + at);
        auto* to = reinterpret_cast<__m256i*>(destination + at);
        _mm_prefetch(source + at + stride_bytes, _MM_HINT_T1);
        const __m256i low = _mm256_loadu_si256(from), high = _mm256_loadu_si256(from + 1);
        _mm256_stream_si256(to, low);
        _mm256_stream_si256(to + 1, high);
      }
  _mm_sfence();
}

}  // namespace

void stream_copy(std::byte* destination, const std::byte* source, size_t bytes) {
  const size_t head = std::min(bytes, -reinterpret_cast<uintptr_t>(destination) % line_bytes);
  const size_t body = __builtin_cpu_supports("avx2") ? (bytes - head) / stride_bytes * stride_bytes : 0;
  std::memcpy(destination, source, head);
  if (body != 0) stream_strides(destination + head, source + head, body);
  std::memcpy(destination + head + body, source + head + body, bytes - head - body);
}

#else

void stream_copy(std::byte* destination, const std::byte* source, size_t bytes) {
  std::memcpy(destination, source, bytes);
}

#endif

}  // namespace treadle::system
