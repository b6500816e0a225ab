// Every family of operations.
#pragma once

#include <treadle/conv.hpp>
#include <treadle/gemm.hpp>
