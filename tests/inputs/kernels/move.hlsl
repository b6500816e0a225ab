#include "particle.hlsli"

struct Settings {
  float scale;
  float3 step;
  float weights[2];
  uint friend_count;
};

struct Push {
  uint count;
  float gain;
};

[[vk::binding(0, 0)]] RWStructuredBuffer<Particle> particles;
[[vk::binding(3, 1)]] ConstantBuffer<Settings> settings;
[[vk::push_constant]] ConstantBuffer<Push> push;

[numthreads(2, 1, 1)]
void main(uint i : SV_DispatchThreadID) {
  if (i >= push.count) return;
  particles[i].position += settings.step * settings.scale;
  particles[i].spin.y = settings.weights[1] * push.gain + settings.friend_count;
}
