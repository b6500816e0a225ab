#include "particle.hlsli"

// Unlike the struct of this name in move.hlsl.
struct Push {
  float factor;
};

[[vk::binding(0, 0)]] RWStructuredBuffer<Particle> particles;
[[vk::push_constant]] ConstantBuffer<Push> push;

[numthreads(2, 1, 1)]
void main(uint i : SV_DispatchThreadID) {
  particles[i].mass *= push.factor;
}
