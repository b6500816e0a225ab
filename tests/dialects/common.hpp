// What the tests of every dialect use.
#pragma once

#include <cmath>
#include <cstring>
#include <numeric>

#include "support/devices.hpp"

namespace treadle::test {

/// `count` numbers, going up by one.
template <class T>
std::vector<T> counting(size_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Matches numbers within what the hardware's approximations allow.
inline auto near(const std::vector<float>& expected) { return testing::Pointwise(testing::FloatNear(2e-3F), expected); }

/// The numbers in a buffer of vectors or structs.
template <class T, class Element>
std::vector<T> flat(const std::vector<Element>& elements) {
  std::vector<T> numbers(elements.size() * sizeof(Element) / sizeof(T));
  std::memcpy(numbers.data(), elements.data(), numbers.size() * sizeof(T));
  return numbers;
}

}  // namespace treadle::test
