// OpenCL's vectors, functions and halves.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void real_vectors(float4 v, global float* out) {
  float4 whole;
  const float8 wide = (float8)(v.wzyx, fract(v, &whole).lo, whole.s23);
  vstore8(wide, 0, out);
  vstore4(select(sin(v), native_exp(v), v > 1.0f), 2, out);
  vstore3(cross(v.xyz, (float3)(0, 0, 1)), 4, out);
  vstore4(clamp(mix(v, 1.0f, 0.5f), 0.0f, 1.5f), 4, out);
  out[15] = length(v);
}

kernel void integer_vectors(float4 v, global int4* out) {
  out[0] = convert_int4_rte(v);
  out[1] = convert_int4(convert_uchar4_sat(v * 100));
  out[2] = isgreater(v, (float4)1);
  out[3] = (int4)(any(v > 3), all(v > 0), isless(v.x, 1.0f), as_int(convert_float_rtp(16777217 * (int)v.z / 2)));
  const uchar4 bytes = convert_uchar4_sat(v * 100);
  out[4] = convert_int4(add_sat(bytes, (uchar4)100));
  out[5] = shuffle(out[0], (uint4)(3, 3, 0, 1)) + (int4)(rotate(0x80000001, 4u), clz(bytes.x), mul_hi(1 << 30, 8), upsample(bytes.x, bytes.z));
}

kernel void half_vectors(global const half* in, global half4* out, global half* rounded) {
  const half4 h = vload4(0, in);
  out[0] = h.x > h.y ? h : h * h + (half)0.5f;
  out[1] = sqrt(fabs(h));
  vstore_half_rtz(vload_half(3, in) + 0.0039f, 0, rounded);
  vstore_half(vload_half(3, in) + 0.0039f, 1, rounded);
}
