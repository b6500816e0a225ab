#include "ops/fft/passes.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

#include "ops/common/call.hpp"

namespace treadle::ops::fft {
namespace {

/// The points that 32 banks of workgroup memory hold, and that a sector of device memory does.
constexpr uint32_t bank_points = 16, sector_points = 4;

constexpr bool is_prime(uint32_t number) {
  for (uint32_t factor = 2; factor * factor <= number; ++factor)
    if (number % factor == 0) return false;
  return number > 1;
}

constexpr bool is_large_prime(uint32_t number) { return is_prime(number) && number > 7; }

/// The least generator for each large prime.
constexpr auto generators = [] {
  std::array<uint8_t, largest_prime + 1> found{};
  for (uint32_t prime = 0; prime <= largest_prime; ++prime)
    for (uint32_t order = 0, candidate = 2; is_large_prime(prime) && order != prime - 1; found[prime] = candidate++) {
      order = 1;
      for (uint32_t power = candidate; power != 1; power = power * candidate % prime) ++order;
    }
  return found;
}();

/// Appends `count` of the set `allowed` whose product is `length`, if there are such: the most even, the largest
/// first.
bool find_radices(uint32_t length, uint32_t count, uint32_t allowed, std::vector<uint32_t>& found) {
  if (count == 0) return length == 1;
  for (uint32_t radix = 2; radix <= largest_radix; ++radix) {
    if ((allowed >> radix & 1) == 0 || length % radix != 0) continue;
    found.push_back(radix);
    if (find_radices(length / radix, count - 1, allowed & ((2U << radix) - 1), found)) return true;
    found.pop_back();
  }
  return false;
}

/// The radices of the fewest stages. The first stage's loads are all under way at once, so it has the largest of those
/// that fit in registers. Large primes come last, where they need fewest twiddles.
std::vector<uint32_t> radices_of(uint32_t length, uint32_t allowed) {
  // A lone stage of 16 would leave each thread a whole cache line to itself.
  if (length == 16) return {4, 4};
  uint32_t rest = length;
  std::vector<uint32_t> large = take_primes(rest), result;
  std::erase_if(large, std::not_fn(is_large_prime));
  for (uint32_t prime : large) length /= prime;
  for (uint32_t count = 0; !find_radices(length, count, allowed, result);) ++count;
  result.append_range(std::views::reverse(large));
  return result;
}

/// The points in a GPU's tile, padding included.
uint32_t tile_points(const DeviceInfo& device) {
  constexpr uint32_t table_bytes = parts(most_powers * (sizeof(Complex) + sizeof(uint32_t)), 256) * 256;
  return std::min<uint32_t>((device.limits.shared_bytes - table_bytes) / sizeof(Complex),
                            group_points + group_points / 8);
}

/// How many lines a GPU's workgroup should take, of `all` in the pass.
uint32_t lines_for(const DeviceInfo& device, const Plan& plan, uint64_t all, bool across) {
  // Each thread has 16 points or, if that leaves multiprocessors idle, as few as two. Lines that run across memory go
  // 16 at a time if they fit, which makes a cache line, and never under a sector.
  const uint64_t full = std::max<uint32_t>(threads * largest_radix / plan.length, across ? bank_points : 1);
  const uint64_t least = std::max<uint32_t>(2 * threads / plan.length, across ? sector_points : 1);
  const uint64_t spread = std::max(parts(all, device.limits.compute_units), least);
  const uint32_t lines =
      std::min<uint64_t>({full, spread, tile_points(device) / (plan.line_pitch + (across ? bank_points : 0))});
  return across ? std::bit_floor(lines) : lines;
}

/// Puts the axis along which groups take their lines first, and returns a one for where the cuts' axis went.
std::array<uint32_t, 3> order_axes(PassShape& shape, bool cpu) {
  auto& extents = shape.extents;
  std::array<uint32_t, 3> cut_axis{0, 1, 0};
  const auto exchange = [&](uint32_t a, uint32_t b) {
    for (auto* list : {&extents, &cut_axis, &shape.in.strides, &shape.out.strides}) std::swap((*list)[a], (*list)[b]);
  };
  if (cpu) {
    // Lanes lie along one axis: the nearest that fills half of them, or else the longest.
    const auto* nearest = std::ranges::find_if(extents, [](uint32_t extent) { return 2 * extent >= lanes; });
    exchange(0, (nearest != extents.end() ? nearest : std::ranges::max_element(extents)) - extents.begin());
  } else {
    for (uint32_t axis : {1, 0, 1})
      if (extents[axis] == 1) exchange(axis, axis + 1);
  }
  return cut_axis;
}

Deal deal_of(const Plan& plan, uint32_t count, bool across) {
  return {count, across, TileDivider::by(across ? plan.lines : count)};
}

bool is_across(const Side& side) { return side.strides[0] < side.step; }

void add_stages(Plan& plan, std::span<const uint32_t> stage_radices) {
  uint32_t done = 1, earlier_reach = 0, powers = 0;
  for (uint32_t radix : stage_radices) {
    const bool first = plan.stage_count == 0;
    const uint32_t leg = first ? plan.pitch : plan.length / done / radix;
    Stage& stage = plan.stages[plan.stage_count++];
    stage = {.radix = radix,
             .done = TileDivider::by(done),
             .leg = leg,
             .carry = leg - earlier_reach,
             .roots = Roots::of(plan.length / done),
             .deal = deal_of(plan, plan.length / radix, is_across(first ? plan.in : plan.out)),
             .first_power = powers};
    done *= radix, earlier_reach = leg * radix;
    if (!is_large_prime(radix)) continue;
    plan.primes[plan.prime_count++] = {TileDivider::by(radix), generators[radix], Roots::of(radix)};
    powers += powers_of(radix);
    const uint32_t butterflies = stage.deal.count * plan.lines;
    stage.at_once = TileDivider::by(parts(butterflies, parts(butterflies, threads / shares_of(radix))));
  }
}

}  // namespace

std::vector<uint32_t> take_primes(uint32_t& length) {
  std::vector<uint32_t> primes;
  for (uint32_t factor = 2; factor <= std::min(length, largest_prime); ++factor)
    for (; length % factor == 0; length /= factor) primes.push_back(factor);
  std::ranges::reverse(primes);
  return primes;
}

std::vector<uint32_t> pass_lengths(std::span<const uint32_t> primes, uint32_t most) {
  for (size_t count = 1;; ++count) {
    std::vector<uint32_t> lengths(count, 1);
    for (uint32_t prime : primes) *std::ranges::min_element(lengths) *= prime;
    // The largest prime goes in the last pass, which has no twist.
    std::ranges::reverse(lengths);
    if (std::ranges::max(lengths) <= most) return lengths;
  }
}

uint32_t longest_line(const DeviceInfo& device, bool strided) {
  if (device.features.has(Feature::cpu)) return strided ? lane_points / 4 : lane_points;
  return std::min(tile_points(device) / (strided ? sector_points : 1) - 2 * bank_points,
                  group_points / (strided ? sector_points : 1));
}

Pass plan_pass(const DeviceInfo& device, PassShape shape) {
  const bool cpu = device.features.has(Feature::cpu);
  const uint32_t length = shape.length, cuts = shape.extents[1];
  const std::array cut_axis = order_axes(shape, cpu);
  const auto& [_, extents, in, out, twist, convolves] = shape;
  const std::vector<uint32_t> stages = radices_of(length, radices_for(convolves, device.features.has(Feature::cuda)));
  const uint32_t first_radix = stages.empty() ? 1 : stages[0], part = length / first_radix;
  Plan plan{.in = in,
            .out = out,
            .length = length,
            .extents = {extents[0], extents[1]},
            .part = TileDivider::by(part),
            .pitch = part | 1,
            .line_pitch = part == 1 ? length | 1 : (part | 1) * first_radix,
            .cuts = cuts,
            .cut_axis = cut_axis,
            .twist = Roots::of(twist)};

  const bool across = is_across(in) || is_across(out);
  const uint64_t all = uint64_t{extents[0]} * extents[1] * extents[2];
  const uint32_t wanted = cpu ? lanes : lines_for(device, plan, all, across), width = std::min(wanted, extents[0]);
  plan.box = {TileDivider::by(width), TileDivider::by(cpu ? 1 : std::min(wanted / width, extents[1]))};
  plan.lines = width * plan.box[1].divisor;
  for (size_t axis : {0, 1}) plan.boxes[axis] = Divider::by(parts(extents[axis], plan.box[axis].divisor));
  // Threads that take one point of each line find the lines spread evenly over the banks.
  if (across) plan.line_pitch += (std::max(bank_points / plan.lines, 1U) - plan.line_pitch) % bank_points;
  add_stages(plan, stages);

  const auto is_direct = [&](const Side& side, uint32_t radix) {
    return !cpu && !is_large_prime(radix) && side.edge.kind == Edge::Kind::none && side.count == length * cuts;
  };
  plan.reads_directly = length > 1 && is_direct(in, stages.front());
  // The cache gathers scattered reads, but a write of part of a sector costs as much as a whole one.
  plan.writes_directly = length > 1 && is_direct(out, stages.back()) && !out.real &&
                         (is_across(out) || length / stages.back() >= sector_points);
  plan.reading = deal_of(plan, length, is_across(in));
  plan.writing =
      deal_of(plan, out.edge.kind == Edge::Kind::split ? length / 2 + 1 : parts(out.count, cuts), is_across(out));

  // Other drivers than CUDA's compile the kernel again, for seconds, for each size of tile. So they get two.
  uint32_t points = plan.lines * plan.line_pitch;
  if (const uint32_t most = tile_points(device), usual = std::min(most, threads * 18);
      !device.features.has(Feature::cuda))
    points = points <= usual ? usual : most;
  const uint64_t groups = uint64_t{plan.boxes[0].divisor} * plan.boxes[1].divisor * extents[2];
  return {plan, Grid(groups).with_shared(cpu ? 0 : points * sizeof(Complex))};
}

}  // namespace treadle::ops::fft
