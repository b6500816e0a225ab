[[vk::binding(0)]] StructuredBuffer<float> x;
[[vk::binding(1)]] RWStructuredBuffer<float> y;
groupshared float held[4];

[numthreads(4, 1, 1)]
void main(uint i : SV_DispatchThreadID, uint lane : SV_GroupIndex) {
  held[lane] = x[i];
  GroupMemoryBarrierWithGroupSync();
  y[i] += 10 * held[3 - lane];
}
