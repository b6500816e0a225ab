// What the public handles point to.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "bundle/bundle.hpp"

namespace treadle::detail {

/// A kernel that has been read from its bundle.
struct Decoded : bundle::Kernel, std::enable_shared_from_this<Decoded> {
  explicit Decoded(bundle::Kernel kernel) : bundle::Kernel(std::move(kernel)) {}
};

/// The value of a `Param`.
struct Cell {
  std::vector<std::byte> bytes;
  /// Guards the bytes of every cell.
  static inline std::mutex mutex;
};

}  // namespace treadle::detail
