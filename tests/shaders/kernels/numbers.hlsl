// Numbers of 16 and 64 bits, and what Treadle adds to Slang.
#pragma pack_matrix(row_major)

RWStructuredBuffer<half> halves;
RWStructuredBuffer<int16_t> shorts;
RWStructuredBuffer<uint64_t> longs;
RWStructuredBuffer<double> doubles;

[numthreads(3, 1, 1)]
void narrow_numbers(uint id : SV_GroupIndex) {
  halves[id] = (halves[id] + half(1)) + half(1);
  shorts[id] = shorts[id] * int16_t(300) >> 1;
}

[numthreads(2, 1, 1)]
void long_numbers(uint id : SV_GroupIndex) { longs[id] = longs[id] * 0x100000001ull + (longs[id] >> 33); }

[numthreads(4, 1, 1)]
void long_atomics() { InterlockedAdd(longs[0], 0x80000000ull); }

[numthreads(1, 1, 1)]
void double_numbers() {
  uint2 low, high;
  asuint(double2(doubles[0], doubles[1]), low, high);
  double2 swapped = asdouble(low.yx, high.yx);
  doubles[0] = swapped.x + 1;
  doubles[1] = sqrt(swapped.y);
}

cbuffer Shapes {
  float2x2 square;
  float3x1 column;
};
RWStructuredBuffer<float4> floats;

[numthreads(1, 1, 1)]
void additions() {
  unsigned int large = uint(floats[0].x) << 31;
  min16float2 pair = square[0];
  float3x2 joined = float3x2(floats[0].xyz, floats[1].xyz);
  float1x3 row = transpose(column * 2);
  floats[0] = float4(pair, joined[1]);
  floats[1] = float4(row[0], mul(row, float3(1, 1, 1)));
  floats[2] = float4(AddUint64(uint2(large, 1), uint2(large + 3, 1)), sign(large), abs(large + 1) - large);
}

RWStructuredBuffer<int> counts;

[numthreads(2, 1, 1)]
void narrow_bits(uint id : SV_GroupIndex) {
  counts[2 * id] = countbits(shorts[id]);
  counts[2 * id + 1] = firstbitlow(shorts[id]);
}
