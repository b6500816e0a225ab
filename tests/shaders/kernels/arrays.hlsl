// Arrays of buffers with two dimensions or no length, and a swizzle of a matrix with one row.

RWStructuredBuffer<int> grid[2][2] : register(u0);
RWStructuredBuffer<float> open[] : register(u4);

[numthreads(4, 1, 1)]
void buffer_arrays(uint id : SV_GroupIndex) {
  float1x3 row = float1x3(grid[id / 2][id % 2][0], 10, 100);
  row._m01_m02 = row._13_11;
  open[id][0] = row._11 + 2 * row._12 + 1000 * row._13;
}
