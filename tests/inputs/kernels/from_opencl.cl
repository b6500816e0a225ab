kernel void from_opencl(global const float* x, global float* y) {
  local float held[4];
  size_t i = get_global_id(0), lane = get_local_id(0);
  held[lane] = x[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  y[i] += sqrt(pow(held[3 - lane], 2.0f)) * 10;
}
