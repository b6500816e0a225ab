// Workgroup memory, atomics and waves.

StructuredBuffer<int> values;
RWStructuredBuffer<int> results;
groupshared int partial[64];

[numthreads(64, 1, 1)]
void tree_sum(uint id : SV_DispatchThreadID, uint local : SV_GroupIndex, uint group : SV_GroupID) {
  partial[local] = values[id];
  for (uint span = 32; span > 0; span /= 2) {
    GroupMemoryBarrierWithGroupSync();
    if (local < span) partial[local] += partial[local + span];
  }
  if (local == 0) results[group] = partial[0];
}

groupshared uint in_group;
globallycoherent RWStructuredBuffer<uint> words;

[numthreads(32, 1, 1)]
void atomics(uint id : SV_DispatchThreadID, uint local : SV_GroupIndex) {
  if (local == 0) in_group = 0;
  AllMemoryBarrierWithGroupSync();
  int value = values[id];
  InterlockedAdd(results[0], value);
  InterlockedMin(results[1], value);
  InterlockedMax(results[2], value);
  InterlockedMin(words[0], uint(value));
  InterlockedMax(words[1], uint(value));
  InterlockedAnd(words[2], ~(1u << id % 8));
  InterlockedOr(words[3], 1u << id % 8);
  InterlockedXor(words[4], id + 1);
  uint earlier;
  InterlockedCompareExchange(words[5], 0, 7, earlier);
  if (earlier == 0) InterlockedAdd(results[3], 1);
  InterlockedExchange(words[6], 1, earlier);
  InterlockedAdd(results[4], int(earlier));
  InterlockedAdd(in_group, local);
  GroupMemoryBarrierWithGroupSync();
  if (local == 0) InterlockedAdd(results[5], int(in_group));
}

[numthreads(40, 1, 1)]
void waves(uint id : SV_GroupIndex) {
  int value = values[id];
  if (id == 0) words[0] = WaveGetLaneCount();
  if (value == 0) return;
  int found[] = {WaveActiveSum(value),
                 WavePrefixSum(value),
                 WaveActiveMin(value),
                 int(WaveActiveMax(float(value))),
                 WaveActiveProduct(value),
                 WavePrefixProduct(value),
                 int(WaveActiveBitXor(uint(value))),
                 WaveReadLaneFirst(value),
                 int(WavePrefixCountBits(value > 0)),
                 int(WaveIsFirstLane()),
                 int(WaveActiveAllTrue(value > 0)),
                 int(WaveActiveAllEqual(value < 0))};
  for (int i = 0; i < 12; ++i) results[id * 12 + i] = found[i];
}

// Only the lanes that leave on the same turn count each other.
[numthreads(40, 1, 1)]
void leaving(uint id : SV_GroupIndex) {
  if (id == 0) words[0] = WaveGetLaneCount();
  for (;;) {
    if (values[id] == WaveReadLaneFirst(values[id])) {
      results[id] = WaveActiveCountBits(true);
      break;
    }
  }
}

[numthreads(8, 1, 1)]
void quads(uint id : SV_GroupIndex) {
  results[id] = QuadReadAcrossX(id) + 10 * QuadReadAcrossY(id) + 100 * QuadReadAcrossDiagonal(id) + 1000 * QuadReadLaneAt(id, 2);
}

// The first exchange is used only after later ones have reused the memory that emulates it.
[numthreads(2, 2, 1)]
void late_use(uint id : SV_GroupIndex) {
  int3 own = values[id] * int3(1, 10, 100);
  int first = QuadReadAcrossX(own.x);
  int3 rest = QuadReadAcrossX(own);
  results[id] = first;
  words[id] = rest.x + rest.y + rest.z;
}

#define WAVES(lanes) \
  [WaveSize(lanes)] [numthreads(128, 1, 1)] void wave_of_##lanes(uint id : SV_GroupIndex) { \
    results[id] = WaveActiveSum(id) + 10000 * WavePrefixCountBits(id % 2) + 1000000 * WaveGetLaneCount(); \
  }
WAVES(8)
WAVES(32)
WAVES(64)

[numthreads(4, 1, 1)]
void all_equal(uint id : SV_GroupIndex) {
  bool2 same = WaveActiveAllEqual(int2(id, values[0]));
  results[id] = 10 * same.x + same.y;
}
