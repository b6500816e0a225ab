// The user kernels, with default settings.
#include <treadle/kernel.hpp>

#include "user/common.hpp"

namespace checked {
using namespace treadle;
using std::atomic_ref;
#include "user/cooperative.hpp"
#include "user/further.hpp"
#include "user/independent.hpp"
}  // namespace checked
