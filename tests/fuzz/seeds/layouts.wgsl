enable subgroups;
/* Types /* and constants */ of each kind that reflection reads. */
const side = (1 << 2) * 3 % 7 + u32(2) - 4 / 2;
@id(3) override width: u32 = 0x10u;
override flag = true;
alias Pair = vec2<f16>;
struct Inner { @size(32) a: Pair, @align(16) m: mat3x2f }
struct Outer { count: atomic<u32>, items: array<Inner, side>, rest: array<vec3i> }
@group(0) @binding(0) var<storage, read_write> outer: Outer;
@group(side) @binding(1) var<uniform> inner: Inner;
var<workgroup> tile: array<array<f32, width>, 2>;
fn use(outer: u32) { let inner = outer; tile[0][inner] = 1; }
@compute @workgroup_size(width, 2) fn main() { use(outer.rest[0].x); _ = inner; }
