#include <metal_stdlib>
using namespace metal;

kernel void from_msl(device const float* x [[buffer(0)]], device float* y [[buffer(1)]],
                     uint i [[thread_position_in_grid]], uint lane [[thread_index_in_threadgroup]]) {
  threadgroup float held[4];
  held[lane] = x[i];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  y[i] += 10 * held[3 - lane];
}
