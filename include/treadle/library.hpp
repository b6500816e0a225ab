// Every family of operations.
#pragma once

#include <treadle/attention.hpp>
#include <treadle/conv.hpp>
#include <treadle/elementwise.hpp>
#include <treadle/fft.hpp>
#include <treadle/gather.hpp>
#include <treadle/gemm.hpp>
#include <treadle/int8_gemm.hpp>
#include <treadle/layout.hpp>
#include <treadle/norm.hpp>
#include <treadle/pool.hpp>
#include <treadle/quantize.hpp>
#include <treadle/recurrent.hpp>
#include <treadle/reduce.hpp>
#include <treadle/resize.hpp>
#include <treadle/scan.hpp>
#include <treadle/softmax.hpp>
#include <treadle/sort.hpp>
