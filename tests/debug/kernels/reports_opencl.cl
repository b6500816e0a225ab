#pragma clang diagnostic ignored "-Wformat"
kernel void opencl_report(float x) {
  printf("%zu: %.1v2hlf %v3hld %g\n", get_global_id(0), (float2)(x, -x), (int3)(1, -2, 3), x);
  if (get_global_id(0) == 1) printf("%d\n");
}
