// What an `Fft` keeps on its device between calls.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <vector>

#include "ops/common/call.hpp"

namespace treadle::ops::fft {

/// What Bluestein's convolution multiplies by: at both of its ends, and in the middle.
struct Chirps {
  Tensor chirp, spectrum;
};

/// The chirps of recent lengths. Any number of threads may ask at once.
class Tables {
 public:
  explicit Tables(Device device) : family_(std::move(device)) {}

  /// The chirps for `key`. If they are not kept, `make` records their making, and that is submitted at once.
  Chirps chirps(const std::vector<uint32_t>& key, const std::function<Chirps(const Call&)>& make);

 private:
  Family family_;
  std::mutex mutex_;
  /// The latest used comes first.
  std::list<std::pair<std::vector<uint32_t>, Chirps>> kept_;
};

}  // namespace treadle::ops::fft
