// Every family of operations.
#pragma once

#include <treadle/gemm.hpp>
