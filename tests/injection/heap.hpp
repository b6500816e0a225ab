// This program's operator new and operator delete, which fail on request and tell which objects are alive.
#pragma once

#include <cstddef>

namespace treadle::test {

/// If set, this thread's allocations throw `std::bad_alloc` whenever it returns true. Other threads' never do, since
/// some are a driver's.
inline thread_local bool (*heap_fails)() = nullptr;

/// Counts an object from `new` among `live_objects` until it is deleted. A back end casts its own memory and programs
/// back to their types, so nothing can be wrapped around them to count them.
void watch_object(const void* start);
size_t live_objects();

}  // namespace treadle::test
