// Reading an argument block.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <treadle/reflection.hpp>

#include "bundle/abi.hpp"

namespace treadle::detail {

/// The workgroups of a whole launch.
inline uint64_t groups_in(const abi::Header& header) {
  return uint64_t{header.group_count[0]} * header.group_count[1] * header.group_count[2];
}

/// The bytes that a span takes in a block. One of fixed extent has no count.
inline size_t width_of(const BufferInfo& span) {
  return span.fixed_count != 0 ? sizeof(abi::Span::address) : sizeof(abi::Span);
}

/// The value that `block` gives a span.
inline abi::Span span_in(const std::byte* block, const BufferInfo& span) {
  abi::Span value{.count = span.fixed_count};
  std::memcpy(&value, block + span.offset, width_of(span));
  return value;
}

}  // namespace treadle::detail
