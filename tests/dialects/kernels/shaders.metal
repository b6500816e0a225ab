#include <metal_stdlib>
using namespace metal;

kernel void add(device const float* a [[buffer(0)]], constant float& b [[buffer(1)]], device float* out [[buffer(2)]],
                uint thread_position_in_grid [[thread_position_in_grid]]) {
  out[thread_position_in_grid] = a[thread_position_in_grid] + b * 0.1;
}

struct Shape {
  uint2 size;
  packed_float3 offset;
};

[[kernel]] void paint(device float4* image [[buffer(0)]], constant Shape& shape [[buffer(1)]],
                      ushort2 place [[thread_position_in_grid]]) {
  float4 colour(float2(place), 0, 1);
  colour.rgb += shape.offset;
  colour.xy = colour.yx;
  image[place.y * shape.size.x + place.x] = colour;
}

float last_of(threadgroup const float* values, uint count) { return values[count - 1]; }

[[max_total_threads_per_threadgroup(64)]] kernel void sum(
    device const float* in, device float* out, device atomic_uint& groups, threadgroup float* scanned [[threadgroup(0)]],
    uint i [[thread_position_in_grid]], uint rank [[thread_index_in_threadgroup]], uint3 group [[threadgroup_position_in_grid]],
    uint lane [[thread_index_in_simdgroup]], uint simdgroup [[simdgroup_index_in_threadgroup]], uint width [[threads_per_simdgroup]]) {
  threadgroup float parts[2];
  const float part = simd_sum(in[i]);
  scanned[rank] = simd_prefix_inclusive_sum(in[i]) + simd_shuffle_down(in[i], 31);
  if (lane == 0) parts[simdgroup] = part;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (rank != 0) return;
  out[group.x * 3] = parts[0] + parts[1];
  out[group.x * 3 + 1] = last_of((threadgroup float*)scanned, width);
  out[group.x * 3 + 2] = scanned[0];
  atomic_fetch_add_explicit(&groups, 1, memory_order_relaxed);
}

kernel void functions(constant float4& v, device float4* out, device half2& narrow) {
  const float2x2 turn(0, 1, -1, 0);
  out[0] = float4(turn * v.xy, determinant(float3x3(2)), dot(v, v));
  out[1] = select(precise::sin(v), fast::exp(v), v > 1);
  out[2] = float4(static_cast<int4>(v) << 1);
  out[3] = float4(saturate(v.zx), max(v.w, 4), as_type<uint>(half2(v.xy)) >> 16);
  narrow = half2(v.xy) * 2.0h + M_PI_H;
}
