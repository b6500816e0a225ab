// Data whose every element tells its place.
#pragma once

#include <vector>

namespace treadle::test {

/// `count` numbers, going up by one from `first`.
template <class T>
std::vector<T> counting(size_t count, int first = 0) {
  std::vector<T> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<T>(first + static_cast<int>(i));
  return values;
}

}  // namespace treadle::test
