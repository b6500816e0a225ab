// Python's numbers as the library's.
#pragma once

#include <treadle/scalar.hpp>

#include "core/operation.hpp"

namespace treadle::python {

using AnyNumber = std::variant<bool, int64_t, double>;

inline Scalar scalar(const AnyNumber& number) {
  return std::visit([](auto value) { return Scalar(value); }, number);
}

}  // namespace treadle::python
