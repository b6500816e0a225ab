// Each kind of buffer.

[[vk::binding(0, 0)]] RWStructuredBuffer<uint> numbers;

[numthreads(4, 1, 1)]
void times_ten(uint3 id : SV_DispatchThreadID) { numbers[id.x] = id.x * 10; }

[numthreads(2, 3, 2)]
void positions(uint3 thread : SV_DispatchThreadID, uint3 group : SV_GroupID, uint3 local : SV_GroupThreadID,
               uint index : SV_GroupIndex) {
  numbers[(thread.z * 6 + thread.y) * 4 + thread.x] = dot(group * uint3(2, 3, 2) + local, uint3(1, 10, 100)) + 1000 * index;
}

struct Particle {
  float3 position;
  bool2 flags;
  float3x2 frame;
};
[[vk::binding(1)]] RWStructuredBuffer<Particle> particles;
[[vk::binding(2)]] StructuredBuffer<float3> moves;

[numthreads(2, 1, 1)]
void move(uint id : SV_DispatchThreadID) {
  Particle p = particles[id];
  p.position += moves[id] + p.frame[2].yxy;
  p.flags = !p.flags.yx;
  p.frame[0][1] = -1;
  particles[id] = p;
}

[[vk::binding(3)]] RWByteAddressBuffer raw;

[numthreads(1, 1, 1)]
void bytes() {
  uint size;
  raw.GetDimensions(size);
  uint3 three = raw.Load3(4);
  raw.Store2(0, uint2(size, three.x + three.y + three.z));
  raw.Store<float>(8, 1.5);
  raw.Store<uint16_t>(14, uint16_t(0xabcd));
  raw.InterlockedAdd(16, 100);
  raw.Store(20, raw.Load(24) + 9);
  raw.Store(24, 1);
}

[[vk::binding(4)]] cbuffer Settings {
  float3 shift;
  float gain;
  float4x4 transform;
  row_major float2x3 rows;
  float weights[2];
  float packed_behind;
};
struct Push {
  uint which;
  float2 offset;
};
[[vk::push_constant]] Push push;
[[vk::binding(5)]] RWStructuredBuffer<float4> results;

[numthreads(1, 1, 1)]
void constants() {
  results[0] = mul(transform, float4(shift, gain));
  results[1] = float4(mul(push.offset, rows), weights[push.which]);
  results[2] = float4(packed_behind, weights[push.which + 1], 0, 0);
}

Buffer<half2> narrow : register(t6);
RWBuffer<float3> wide : register(u6);
RWBuffer<int> total : register(u7);

[numthreads(4, 1, 1)]
void typed(uint id : SV_DispatchThreadID) {
  uint count;
  narrow.GetDimensions(count);
  wide[id] = float3(narrow[id], count);
  InterlockedAdd(total[0], id);
}

[[vk::binding(8)]] AppendStructuredBuffer<uint> kept;

[numthreads(8, 1, 1)]
void keep_odd(uint id : SV_DispatchThreadID) {
  if (id % 2) kept.Append(id);
}

[[vk::binding(0, 1)]] StructuredBuffer<uint> sources[3];

[numthreads(4, 1, 1)]
void gather(uint id : SV_DispatchThreadID) { numbers[id] = sources[id][1]; }

[numthreads(4, 1, 1)]
void walk(uint id : SV_DispatchThreadID) {
  uint sum = 0;
  for (uint k = 0; k < push.which; ++k) sum += sources[0][id + k] + 100 * sources[1][id - k];
  numbers[id] = sum;
}

[[vk::binding(1, 1)]] StructuredBuffer<int> indices;
static const uint table[4] = {10, 20, 30, 40};
groupshared uint before[4], tile[4], after[4];

// Reads and writes each kind of array at an index of the host's.
[numthreads(1, 1, 1)]
void stray(uint id : SV_DispatchThreadID) {
  int i = indices[id];
  uint own[4] = {1, 2, 3, 4};
  for (int k = 0; k < 4; ++k) before[k] = after[k] = tile[k] = 100;
  own[i] += 4;
  tile[i] += 100;
  int earlier;
  InterlockedAdd(total[i], 1, earlier);
  uint sum = 0;
  for (int k = 0; k < 4; ++k) sum += own[k] + before[k] + tile[k] + after[k];
  results[id] = float4(table[i], own[i] + tile[i], sum, moves[i].y + earlier);
}
