// The subgroup operations that HLSL lacks, and narrow and wide numbers in them.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_subgroup_extended_types_int16 : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
layout(local_size_x = 64) in;

struct Found {
  int width, place, inclusive_max, exclusive_min, long_sum, reversed, from_below, below, last;
};
layout(binding = 0) readonly buffer Values { int values[]; };
layout(binding = 1) writeonly buffer Results { Found results[]; };

void main() {
  int value = values[gl_LocalInvocationIndex];
  int from_below = subgroupShuffleUp(value, 1);
  uvec4 positive = subgroupBallot(value > 0);
  results[gl_LocalInvocationIndex] =
      Found(int(gl_SubgroupSize), int(gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID + 1000 * gl_NumSubgroups),
            subgroupInclusiveMax(value), subgroupExclusiveMin(int16_t(value)), int(subgroupAdd(int64_t(value) << 30) >> 30),
            subgroupShuffleXor(value, gl_SubgroupSize - 1), subgroupElect() ? 0 : from_below,
            int(subgroupBallotBitCount(positive & gl_SubgroupLtMask)), int(subgroupBallotFindMSB(subgroupBallot(true))));
}
