// What a batch keeps of a program's result, so that it can be compared on a machine with no compiler.
#pragma once

#include <functional>
#include <string_view>

#include "differential/memory.hpp"

namespace differential {

/// A hash of every byte of every buffer.
inline uint64_t digest_of(Memory& memory) {
  uint64_t hash = 0;
  const auto add = [&](const auto& buffer) {
    const std::string_view bytes(reinterpret_cast<const char*>(buffer.data()), buffer.size() * sizeof(buffer[0]));
    hash = hash * 31 + std::hash<std::string_view>{}(bytes);
  };
  memory.call([&](const auto&... buffers) { (add(buffers), ...); });
  return hash;
}

}  // namespace differential
