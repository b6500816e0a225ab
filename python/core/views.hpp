// Python's ways to view part of an array.
#pragma once

#include "core/objects.hpp"

namespace treadle::python {

/// `array[key]`, where `key` holds integers, slices, `None` and an ellipsis.
Array indexed(const Array& array, nb::handle key);

/// Gives `Array` the methods that return views.
void add_views(nb::class_<Array>& type);

}  // namespace treadle::python
