// The kernel language: what a kernel file includes.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <span>

#include <treadle/float16.hpp>
#include <treadle/kernel/attributes.hpp>
#include <treadle/kernel/dot.hpp>
#include <treadle/kernel/fast.hpp>
#include <treadle/kernel/group.hpp>
#include <treadle/kernel/libc.hpp>
#include <treadle/kernel/math.hpp>
#include <treadle/kernel/print.hpp>
#include <treadle/kernel/subgroup.hpp>
#include <treadle/kernel/target.hpp>
#include <treadle/kernel/threads.hpp>
#include <treadle/kernel/tile.hpp>
#include <treadle/mdspan.hpp>
#include <treadle/vec.hpp>
