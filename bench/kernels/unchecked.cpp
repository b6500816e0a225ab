// The user kernels, without bounds checks.
#include <treadle/kernel.hpp>

#include "user/common.hpp"

#undef TREADLE_KERNEL
#define TREADLE_KERNEL TREADLE_ANNOTATE("treadle.kernel") TREADLE_UNCHECKED

namespace unchecked {
using namespace treadle;
using std::atomic_ref;
#include "user/cooperative.hpp"
#include "user/further.hpp"
#include "user/independent.hpp"
}  // namespace unchecked
