#version 450
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(constant_id = 0) const float factor = 1;
shared float held[4];

void main() {
  uint i = gl_GlobalInvocationID.x, lane = gl_LocalInvocationIndex;
  held[lane] = x[i];
  barrier();
  y[i] += factor * held[3 - lane];
}
