// The functions that the kernel compiler implements itself. Everything else in the kernel language is C++ over these.
#pragma once

#include <cstddef>
#include <cstdint>

namespace treadle::builtin {

/// How `treadle_reduce` and `treadle_scan` combine 32-bit words. The f32 minimum and maximum ignore NaN.
enum class Combine : uint32_t { add, min_signed, max_signed, min_unsigned, max_unsigned, add_f32, min_f32, max_f32 };

/// What `treadle_approximate` computes, with the hardware's own instruction and accuracy.
enum class Approximation : uint32_t { exp2, log2, sin, cos, rsqrt, reciprocal, sqrt };

// An argument that selects an axis, an operation or a feature is a constant once everything is inlined.
extern "C" {

// The compiler replaces these before a target sees the kernel.
uint32_t treadle_thread_id(uint32_t axis);
uint32_t treadle_thread_count(uint32_t axis);
uint32_t treadle_group_id(uint32_t axis);
uint32_t treadle_group_size(uint32_t axis);
uint32_t treadle_group_count(uint32_t axis);
uint32_t treadle_dynamic_shared_bytes();
/// Whether the code being generated may use a `Feature`.
bool treadle_has(uint32_t feature);
/// Generates no code for targets without a `Feature`, unless `treadle_has` keeps them from reaching this call.
void treadle_require(uint32_t feature);
/// The workgroup memory sized at launch, aligned to 16 bytes.
extern std::byte treadle_dynamic_shared[];

// Each target implements the rest.
uint32_t treadle_local_id(uint32_t axis);
/// Waits for the group's threads that have not returned, and makes their writes to any memory visible to each other.
void treadle_barrier();
/// The same among the active lanes of a subgroup.
void treadle_subgroup_barrier();
/// Orders this thread's accesses as its group sees them. `std::atomic_thread_fence` does so for the whole device.
void treadle_group_fence();

// Subgroup operations act among the lanes that reach the call together. A group's threads, x fastest, fill its
// subgroups in order. The width is a power of two up to 64.
uint32_t treadle_subgroup_size();
uint32_t treadle_subgroup_lane();
uint32_t treadle_subgroup_id();
uint32_t treadle_shuffle(uint32_t word, uint32_t lane);
uint64_t treadle_ballot(bool condition);
uint32_t treadle_reduce(Combine combine, uint32_t word);
/// Inclusive.
uint32_t treadle_scan(Combine combine, uint32_t word);

float treadle_f16_to_f32(uint16_t bits);
/// Rounds to nearest, ties to even.
uint16_t treadle_f32_to_f16(float value);
float treadle_approximate(Approximation function, float value);
/// `sum` plus the products of four pairs of packed bytes, wrapping. The flags are constants.
uint32_t treadle_dot4(uint32_t a, uint32_t b, uint32_t sum, bool a_signed, bool b_signed);

/// A statement in the target's own language: see native.hpp.
void treadle_native(const char* text, const char* signature, ...);
}

}  // namespace treadle::builtin
