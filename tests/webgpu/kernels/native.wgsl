// Kernels that go to WebGPU as they are. /* A comment /* may nest */ and hold a @compute fn of its own. */
alias Real = f32;
const width = 2 * (1 << 1);
override gain: Real = 1;

struct Settings {
  shift: vec3<Real>,
  @align(16) count: u32,
}

struct Particle { position: vec3f, turn: mat2x2f }
struct List { length: atomic<u32>, items: array<u32> }

@group(0) @binding(0) var<storage> source: array<Real>;
@group(0) @binding(1) var<storage, read_write> result: array<Real>;
@group(0) @binding(2) var<storage, read_write> spare: array<Real>;
@group(2) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@group(1) @binding(3) var<storage, read_write> list: List;

fn scaled(result: Real) -> Real { return gain * result + Real(arrayLength(&source)); }

@compute @workgroup_size(width)
fn scale(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < arrayLength(&result)) { result[id.x] = scaled(source[id.x]); }
}

@compute @workgroup_size(1)
fn swap() {
  let source = result[0];
  result[0] = spare[0];
  spare[0] = source;
}

@compute @workgroup_size(width, 1, 1)
fn advance(@builtin(local_invocation_index) i: u32) {
  if (i >= settings.count) { return; }
  particles[i].position += settings.shift * particles[i].turn[1].x;
  list.items[atomicAdd(&list.length, 1u)] = 7u;
}
