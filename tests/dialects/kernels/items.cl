// OpenCL's work-items, local memory and atomics.
__kernel void positions(__global uint* out) {
  out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = get_global_id(0) + 100 * get_global_id(1);
}

__attribute__((reqd_work_group_size(48, 1, 1))) kernel void two_scratches(global int* values, local int* first, local char* second) {
  local int own[48];
  const size_t i = get_local_id(0);
  event_t copied = async_work_group_copy(first, values + get_group_id(0) * 48, 48, 0);
  second[i] = i;
  own[i] = 1000 * get_group_id(0);
  wait_group_events(1, &copied);
  barrier(CLK_LOCAL_MEM_FENCE);
  values[get_global_id(0)] = first[47 - i] + 100000 * second[(i + 1) % 48] + own[0];
}

typedef struct {
  float3 position;
  int tag;
} Particle;

constant float steps[] = {1, 2, 4};

inline float3 moved(float3 position, int tag) { return position + steps[tag % 3]; }

kernel void move(global Particle* particles, Particle shift, constant float* factor) {
  global Particle* own = &particles[get_global_id(0)];
  own->position = (moved(own->position, own->tag + shift.tag) + shift.position).zyx * *factor;
}

kernel void count(global const int* in, volatile global int* old, global atomic_int* recent) {
  local uint odd;
  if (get_local_id(0) == 0) odd = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const int value = in[get_global_id(0)];
  if (value & 1) atomic_inc(&odd);
  atomic_max(old, value);
  atom_add(old + 1, value);
  int seen = atomic_load_explicit(recent, memory_order_relaxed, memory_scope_device);
  while (!atomic_compare_exchange_weak_explicit(recent, &seen, seen + 2, memory_order_relaxed, memory_order_relaxed)) {
  }
  const int sum = work_group_reduce_add(value), lanes = sub_group_reduce_add(1);
  if (get_local_id(0) == 0) atomic_add(old + 2, odd), atomic_add(old + 3, sum);
  if (lanes == get_sub_group_size()) atomic_fetch_add(recent + 1, 1);
}

// As on NVIDIA's devices, 32 work-items run in step.
kernel void lockstep_scan(global int* values) {
  local volatile int memory[64];
  const int i = get_local_id(0);
  memory[i] = 0;
  memory[32 + i] = values[i];
  for (int distance = 1; distance < 32; distance *= 2) memory[32 + i] += memory[32 + i - distance];
  values[i] = memory[32 + i];
}
