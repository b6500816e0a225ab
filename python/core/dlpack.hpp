// DLPack's side of `foreign_of`.
#pragma once

#include "core/exchange.hpp"

namespace treadle::python {

/// The array that `object.__dlpack__` gives.
Foreign from_dlpack(nb::handle object, OpenDevice& device);

/// An owner that calls `release` with the interpreter's lock, whichever thread lets go of it.
template <class T>
std::shared_ptr<void> python_owner(T* resource, void (*release)(T*)) {
  return std::shared_ptr<T>(resource, [release](T* held) { defer([=] { release(held); }); });
}

}  // namespace treadle::python
