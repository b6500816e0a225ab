[[vk::binding(0, 0)]] RWStructuredBuffer<uint> values;

[numthreads(4, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  values[id.x] = id.x * 10;
}
