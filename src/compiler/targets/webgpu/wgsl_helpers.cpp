// The functions that generated WGSL calls for what the language lacks.
#include "compiler/targets/webgpu/wgsl.hpp"

namespace treadle::compiler::webgpu {
namespace {

constexpr std::pair<std::string_view, std::string_view> helpers[] = {
    {"multiply_high", R"(fn multiply_high(a: u32, b: u32) -> u32 {
  let left = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
  let right = (a & 0xffffu) * (b >> 16u) + (left & 0xffffu);
  return (a >> 16u) * (b >> 16u) + (left >> 16u) + (right >> 16u);
})"},
    // Gives the quotient's halves, then the remainder's. The dividend shifts out of the one and into the other.
    {"divide_wide", R"(fn divide_wide(a_low: u32, a_high: u32, b_low: u32, b_high: u32) -> vec4u {
  if ((a_high | b_high) == 0u) { return vec4u(a_low / b_low, 0u, a_low % b_low, 0u); }
  var x = vec4u(a_low, a_high, 0u, 0u);
  for (var turn = 0u; turn < 64u; turn++) {
    x = (x << vec4u(1u)) | (vec4u(0u, x.xyz) >> vec4u(31u));
    let fits = select(x.w > b_high, x.z >= b_low, x.w == b_high);
    x = select(x, vec4u(x.x | 1u, x.y, x.z - b_low, x.w - b_high - u32(x.z < b_low)), fits);
  }
  return x;
})"},
    // The last bit of `top` stands for all that were dropped, so that there is only one rounding. It is converted as a
    // signed number, which more devices round to nearest.
    {"wide_to_float", R"(fn wide_to_float(low: u32, high: u32) -> f32 {
  let x = select(vec3u(low, high, 160u), vec3u(0u, low, 128u), high == 0u);
  let spare = countLeadingZeros(x.y | 1u);
  let word = (x.y << spare) | ((x.x >> 1u) >> (31u - spare));
  let top = (word >> 1u) | u32(((word & 1u) | (x.x << spare)) != 0u);
  return f32(i32(top)) * bitcast<f32>((x.z - spare) << 23u);
})"},
    {"from_f16", "fn from_f16(bits: u32) -> f32 { return unpack2x16float(bits).x; }"},
    // A constant expression may not be infinite or NaN, and a driver that sees such a value may assume it away.
    {"from_bits", "fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits ^ zero()); }"},
    {"is_nan", "fn is_nan(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u; }"},
    {"agree", R"(var<workgroup> posted: u32;
fn agree(word: u32, thread: u32) -> u32 {
  if (thread == 0u) { posted = word; }
  return workgroupUniformLoad(&posted);
})"},
    {"awaited", R"(var<private> arrived: u32;
fn awaited(word: u32) -> u32 {
  arrived |= word;
  return word;
})"},
};

}  // namespace

std::string_view helper_text(std::string_view name) {
  return std::ranges::find(helpers, name, [](const auto& helper) { return helper.first; })->second;
}

}  // namespace treadle::compiler::webgpu
