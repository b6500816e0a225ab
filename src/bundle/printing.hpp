// The text of what a kernel printed. The compiler checks formats by it, and the runtime fills them in.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "bundle/bundle.hpp"

namespace treadle::bundle {

/// How many words a kernel sends for the values of `print`.
size_t words_of(const Print& print);

/// The text of `print` with those words as its values. Throws a `std::exception` if the format does not suit them.
std::string format(const Print& print, std::span<const uint32_t> words);

}  // namespace treadle::bundle
