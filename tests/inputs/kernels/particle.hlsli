struct Particle {
  float3 position;
  float mass;
  float2 spin;
};
