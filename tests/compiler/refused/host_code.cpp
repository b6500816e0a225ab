#include "host_code.treadle.hpp"  // error: keep kernels in a file of their own
