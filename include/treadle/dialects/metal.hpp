// What an MSL file sees before its first line: Metal's standard library, then its keywords and attributes.
#pragma once
#pragma clang system_header

#include <treadle/dialects/metal/functions.hpp>
#include <treadle/dialects/metal/matrix.hpp>
#include <treadle/dialects/metal/threads.hpp>
#include <treadle/dialects/metal/types.hpp>

// Every pointer can reach every kind of memory, so an address space matters only where it places a variable.
#define device
#define thread
#define constant const __attribute__((annotate("treadle.constant")))
#define threadgroup __attribute__((annotate("treadle.shared")))
#define coherent(scope)
#define kernel __attribute__((annotate("treadle.kernel")))
#define METAL_FUNC inline

// Between double brackets, the compiler has NAME mean TREADLE_MSL_NAME.
#define TREADLE_MSL_kernel clang::annotate("treadle.kernel")
#define TREADLE_MSL_buffer(index) clang::annotate("treadle.slot", index)
#define TREADLE_MSL_threadgroup(index) clang::annotate("treadle.shared")
#define TREADLE_MSL_max_total_threads_per_threadgroup(count) clang::annotate("treadle.bound", count)
#define TREADLE_MSL_required_threads_per_threadgroup(...) clang::annotate("treadle.group", __VA_ARGS__)

// The compiler fills in such a parameter by calling the function named, once for each lane.
#define TREADLE_QUERY(function) clang::annotate("treadle.query:treadle_" #function)
#define TREADLE_MSL_thread_position_in_grid TREADLE_QUERY(thread_id)
#define TREADLE_MSL_threads_per_grid TREADLE_QUERY(thread_count)
#define TREADLE_MSL_grid_size TREADLE_QUERY(thread_count)
#define TREADLE_MSL_thread_position_in_threadgroup TREADLE_QUERY(local_id)
#define TREADLE_MSL_threads_per_threadgroup TREADLE_QUERY(group_size)
#define TREADLE_MSL_dispatch_threads_per_threadgroup TREADLE_QUERY(group_size)
#define TREADLE_MSL_threadgroup_position_in_grid TREADLE_QUERY(group_id)
#define TREADLE_MSL_threadgroups_per_grid TREADLE_QUERY(group_count)
#define TREADLE_MSL_thread_index_in_threadgroup TREADLE_QUERY(msl_rank)
#define TREADLE_MSL_thread_index_in_simdgroup TREADLE_QUERY(msl_lane)
#define TREADLE_MSL_simdgroup_index_in_threadgroup TREADLE_QUERY(msl_subgroup)
#define TREADLE_MSL_simdgroups_per_threadgroup TREADLE_QUERY(msl_subgroups)
#define TREADLE_MSL_dispatch_simdgroups_per_threadgroup TREADLE_QUERY(msl_subgroups)
#define TREADLE_MSL_threads_per_simdgroup TREADLE_QUERY(msl_width)
#define TREADLE_MSL_thread_execution_width TREADLE_QUERY(msl_width)
