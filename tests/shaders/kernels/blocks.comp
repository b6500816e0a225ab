// GLSL's layouts.
#version 460
layout(local_size_x = 4) in;

layout(std140, binding = 0) uniform Settings {
  float weights[2];
  vec3 shift;
  mat2 by_columns;
  layout(row_major) mat2x3 by_rows;
} settings;
layout(push_constant) uniform Push { layout(offset = 16) int which; };
layout(std430, binding = 1) buffer Points { vec3 points[]; };
layout(std430, binding = 2) buffer List {
  uint count;
  uint items[];
} list;
// Two views of one buffer.
layout(binding = 3) buffer Singles { float singles[]; };
layout(binding = 3) buffer Pairs { vec2 pairs[]; };
layout(binding = 4) readonly buffer Fixed { float fixed_size[4]; };

void main() {
  uint i = gl_LocalInvocationIndex;
  points[i] = settings.by_rows * (settings.by_columns * points[i].xy) + settings.shift * settings.weights[which] +
              settings.by_rows[which].z;
  list.items[i] = list.count + list.items.length();
  if (i == 0) pairs[1] = vec2(singles[1], pairs.length());
  if (i == 1) singles[4] = fixed_size[which] + fixed_size[which + 1];
}
