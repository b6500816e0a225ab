// What the tests of every dialect use.
#pragma once

#include <cmath>
#include <cstring>

#include "support/counting.hpp"
#include "support/devices.hpp"

namespace treadle::test {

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
