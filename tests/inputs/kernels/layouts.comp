#version 450
layout(local_size_x = 1) in;

// A vec3 starts at a multiple of 16, and two of the names are C++'s keywords.
struct Item { float new; vec3 direction; uint delete; };
layout(std430, binding = 0) buffer Items { Item items[]; };
layout(std430, binding = 1) readonly buffer Points { vec3 points[]; };
layout(std430, binding = 2) readonly buffer Parts { float value[]; } parts[2];

void main() {
  items[1].direction += points[1] * items[1].new;
  items[1].delete += uint(parts[0].value[0] - parts[1].value[0]);
}
