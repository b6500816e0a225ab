#version 460
#extension GL_EXT_null_initializer : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int length = 1;
layout(constant_id = 2) const float scale = 1;
layout(constant_id = 3) const bool negate = false;
layout(constant_id = 4) const uint kept = 7;

shared uint counts[length * 2] = {};
layout(binding = 0) buffer Results { float results[]; };

void main() {
  atomicAdd(counts[length * 2 - 1], kept);
  memoryBarrierShared();
  barrier();
  results[gl_GlobalInvocationID.x] = (negate ? -scale : scale) * counts[9] + counts[gl_LocalInvocationIndex] + gl_NumWorkGroups.x;
}
