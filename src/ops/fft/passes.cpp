#include "ops/fft/passes.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "ops/common/call.hpp"

namespace treadle::ops::fft {
namespace {

/// The points that 32 banks of workgroup memory hold, and that a sector of device memory does.
constexpr uint32_t bank_points = 16, sector_points = 4;

/// The prime factors of `length` that have a butterfly, the largest first. Leaves the rest in `length`.
std::vector<uint32_t> take_primes(uint32_t& length) {
  std::vector<uint32_t> primes;
  for (uint32_t prime : {7, 5, 3, 2})
    for (; length % prime == 0; length /= prime) primes.push_back(prime);
  return primes;
}

/// The stages' radices, the largest first, since the first stage's loads are all under way at once.
std::vector<uint32_t> radices_of(uint32_t length) {
  // A lone stage of 16 would leave each thread a whole cache line to itself.
  if (length == 16) return {4, 4};
  std::vector<uint32_t> result = take_primes(length);
  size_t twos = std::erase(result, 2);
  for (size_t stages = parts(twos, 4); stages > 0; twos -= twos / stages, --stages)
    result.push_back(1U << twos / stages);
  std::ranges::sort(result, std::greater{});
  return result;
}

/// The points in a GPU's tile, padding included.
uint32_t tile_points(const DeviceInfo& device) {
  return std::min<uint32_t>(device.limits.shared_bytes / sizeof(Complex), group_points + group_points / 8);
}

/// How many neighbouring lines a GPU's workgroup takes, of `all` in the pass.
uint32_t lines_for(const DeviceInfo& device, const Plan& plan, uint64_t all, bool across) {
  // Each thread has 16 points, unless that leaves multiprocessors idle. Lines that run across memory go 16 at a time
  // if they fit, which makes a cache line.
  const uint64_t spread = std::max<uint64_t>(all / (2 * device.limits.compute_units), threads * 4 / plan.length);
  const uint64_t wanted = std::max<uint64_t>(std::min<uint64_t>(threads * 16 / plan.length, spread), across ? 16 : 1);
  const uint32_t lines =
      std::min<uint64_t>(wanted, tile_points(device) / (plan.line_pitch + (across ? bank_points : 0)));
  return std::min(across ? std::bit_floor(lines) : lines, plan.line_count);
}

}  // namespace

std::vector<uint32_t> pass_lengths(uint32_t length, uint32_t most) {
  const std::vector<uint32_t> primes = take_primes(length);
  if (length != 1) return {};
  for (size_t count = 1;; ++count) {
    std::vector<uint32_t> lengths(count, 1);
    for (uint32_t prime : primes) *std::ranges::min_element(lengths) *= prime;
    if (std::ranges::max(lengths) <= most) return lengths;
  }
}

uint32_t longest_line(const DeviceInfo& device, bool strided) {
  if (device.features.has(Feature::cpu)) return strided ? lane_points / 4 : lane_points;
  return std::min(tile_points(device), group_points + 2 * bank_points) / (strided ? sector_points : 1) -
         2 * bank_points;
}

Pass plan_pass(const DeviceInfo& device, uint32_t length, Extents extents, Side in, Side out, uint32_t twist) {
  // Groups take neighbours along the nearest axis if that fills two sectors, and otherwise along the longest.
  const size_t axis = extents[0] >= 2 * sector_points ? 0 : std::ranges::max_element(extents) - extents.begin();
  for (Extents* list : {&extents, &in.strides, &out.strides}) std::swap((*list)[0], (*list)[axis]);
  const bool cpu = device.features.has(Feature::cpu);
  const std::vector<uint32_t> radices = radices_of(length);
  const auto is_direct = [&](const Side& side) {
    return length > 1 && side.edge.kind == Edge::Kind::none && !side.real && side.count == length;
  };
  const auto is_across = [](const Side& side) { return side.strides[0] < side.step; };
  const uint32_t first_radix = radices.empty() ? 1 : radices[0], part = length / first_radix;
  Plan plan{.in = in,
            .out = out,
            .length = length,
            .line_count = extents[0],
            .middle = Divider::by(extents[1]),
            .part = Divider::by(part),
            .pitch = part | 1,
            .line_pitch = (part | 1) * first_radix,
            .reads_directly = is_direct(in),
            .writes_directly = is_direct(out),
            .twist_axis = axis == 1 ? 0U : 1U,
            .twist = Roots::of(twist),
            .stage_count = static_cast<uint32_t>(radices.size())};
  if (cpu) {
    plan.reads_directly = !in.real && (in.edge.kind == Edge::Kind::none || in.edge.kind == Edge::Kind::weigh);
    plan.writes_directly = !out.real;
  }
  const bool across = is_across(in) || is_across(out);
  plan.lines = cpu ? lanes : lines_for(device, plan, uint64_t{extents[0]} * extents[1] * extents[2], across);
  // Threads that take one point of each line find the lines spread evenly over the banks.
  if (across) plan.line_pitch += (std::max(bank_points / plan.lines, 1U) - plan.line_pitch) % bank_points;
  plan.blocks = Divider::by(parts(extents[0], plan.lines));

  const auto deal = [&](uint32_t count, bool by_lines) {
    return Deal{count, by_lines, Divider::by(by_lines ? plan.lines : count)};
  };
  plan.reading = deal(length, is_across(in));
  plan.writing = deal(out.count, is_across(out));
  for (uint32_t index = 0, done = 1; index < radices.size(); done *= radices[index++])
    plan.stages[index] = {.radix = Divider::by(radices[index]),
                          .done = Divider::by(done),
                          .leg = index == 0 ? plan.pitch : length / done / radices[index],
                          .roots = Roots::of(length / done),
                          .deal = deal(length / radices[index], is_across(index == 0 ? in : out))};
  // Other drivers than CUDA's compile the kernel again, for seconds, for each size of tile. So they get two.
  uint32_t points = plan.lines * plan.line_pitch;
  if (const uint32_t most = tile_points(device), usual = std::min(most, threads * 18);
      !device.features.has(Feature::cuda))
    points = points <= usual ? usual : most;
  return {plan, uint64_t{plan.blocks.divisor} * extents[1] * extents[2], cpu ? 0 : points * sizeof(Complex)};
}

}  // namespace treadle::ops::fft
