// The C functions that <algorithm>, <array> and <string_view> call. The kernel compiler sends each call of NAME to
// `treadle_libc_NAME`, so kernels never name anything here.
#pragma once

#include <cstddef>

namespace treadle::detail {
extern "C" {

inline int treadle_libc_memcmp(const unsigned char* a, const unsigned char* b, size_t count) {
  for (size_t i = 0; i < count; ++i)
    if (a[i] != b[i]) return a[i] - b[i];
  return 0;
}

inline int treadle_libc_bcmp(const unsigned char* a, const unsigned char* b, size_t count) {
  return treadle_libc_memcmp(a, b, count);
}

inline const void* treadle_libc_memchr(const unsigned char* bytes, int wanted, size_t count) {
  for (size_t i = 0; i < count; ++i)
    if (bytes[i] == static_cast<unsigned char>(wanted)) return bytes + i;
  return nullptr;
}

inline size_t treadle_libc_strlen(const char* text) {
  size_t length = 0;
  while (text[length] != '\0') ++length;
  return length;
}
}
}  // namespace treadle::detail
