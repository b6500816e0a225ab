#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { int values[]; };
shared int tile[64];

void main() {
  tile[gl_LocalInvocationIndex] = values[gl_GlobalInvocationID.x];
  values[gl_GlobalInvocationID.x] = tile[63 - gl_LocalInvocationIndex];
}
