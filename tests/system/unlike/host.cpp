#include "kernel.treadle.hpp"
