#include "ops/reduce/lines.hpp"

#include <bit>

#include "ops/common/lookahead.hpp"

namespace treadle::reduce {
namespace {

using ops::parts;

/// A thread adds up its stretches in order, and this many keep the error of a sum under 1e-5 at worst.
constexpr uint64_t most_stretches = 128;

/// Whether a kernel can walk `lines` as they are: the last axis, or if that has one position the middle, is contiguous.
bool is_walkable(const Tensor& lines) {
  if (!lines || lines.origin() != 0) return false;
  const int64_t fastest = lines.extent(2) == 1 ? 1 : 2;
  return lines.extent(fastest) == 1 || lines.stride(fastest) == 1;
}

}  // namespace

std::vector<std::string> variants_for(const DeviceInfo& device, Work work) {
  std::vector<std::string> names{"team", "split"};
  if (work != Work::reduce && device.features.has(Feature::sm_90a)) names.emplace_back("cluster");
  return names;
}

LineLaunch::LineLaunch(const ops::Call& call, const Tensor& x, size_t first, size_t last, Work work,
                       const std::string& variant, int64_t run)
    : call_(call), work_(work) {
  const Dims shape{x.shape().part(0, first).product(), x.shape().part(first, last).product(),
                   x.shape().part(last).product()};
  // Positions are 32-bit numbers, with room to step past the end.
  call.limit("lines", shape[0] * shape[2], UINT32_MAX - group_threads);
  call.limit("elements along the axis", shape[1], uint64_t{3} << 30);
  x_ = x.size() == 0 ? Tensor(AnyBuffer(), x.type(), shape) : x.try_reshaped(shape);
  if (!is_walkable(x_)) x_ = call.dense(x).reshaped(shape);

  const bool on_cpu = call.device().features.has(Feature::cpu);
  const auto vector = static_cast<int64_t>(16 / size_of(x.type()));
  if (!on_cpu && shape[2] == 1 && shape[1] % vector == 0 && run % vector == 0) {
    const bool aligned = x_.elements().alignment() >= 16 && (shape[0] == 1 || x_.stride(0) % vector == 0);
    // The order of a sum must not depend on where the line lies.
    if (!aligned && call.deterministic()) x_ = call.dense(x_, 16);
    if (aligned || call.deterministic()) width_ = vector, alignment_ = 16;
  }
  form_ = width_ > 1 || (on_cpu && shape[2] == 1) ? Form::vectors : Form::elements;
  lines_ = {.count = static_cast<uint32_t>(shape[0] * shape[2]),
            .length = static_cast<uint32_t>(shape[1]),
            .inner = ops::Divider::by(shape[2]),
            .outer_stride = static_cast<uint64_t>(x_.stride(0)),
            .step = static_cast<uint64_t>(x_.stride(1))};

  uint64_t wanted = on_cpu ? deal_on_cpu() : deal_on_gpu(variant);
  const bool clustered = form_ >= Form::cluster_vectors;
  if (variant == "team") wanted = 1;
  if (variant == "split") wanted = std::max<uint64_t>(wanted, 3);
  if (work == Work::transform) wanted = std::min<uint64_t>(wanted, 1U << lines_.team_bits);
  // Parts start on a cache line.
  const uint64_t unit = shape[2] == 1 ? 64 / size_of(x.type()) : 1;
  lines_.part_length = std::max<uint64_t>(parts(parts(lines_.length, wanted), unit), 1) * unit;
  lines_.parts = std::max<uint64_t>(parts(lines_.length, lines_.part_length), 1);
  lines_.reads = std::min<uint64_t>(parts(lines_.part_length / width_, 1U << lines_.team_bits), held());
  if (shape[2] == 1 && (lines_.parts == 1 || clustered) && x_.is_dense())
    lines_.ahead =
        ops::groups_ahead(call.device(), uint64_t{lines_.per_group} * lines_.part_length * size_of(x.type()));
  clustered ? grid_.x *= cluster_groups : grid_.y = lines_.parts;
}

uint32_t LineLaunch::held() const {
  return held_reads(width_ * size_of(x_.type()), work_ != Work::reduce && call_.device().features.has(Feature::cuda));
}

uint64_t LineLaunch::deal_on_gpu(const std::string& variant) {
  const uint64_t units = call_.device().limits.compute_units, inner = lines_.inner.divisor;
  const uint32_t read_bytes = width_ * size_of(x_.type()), held = this->held();
  const uint64_t reads = lines_.length / width_;

  // Where lines lie side by side, so do their threads, up to a subgroup of 32. Otherwise a team's threads do, and cover
  // at least a sector of 32 bytes, unless that leaves them under eight single elements each.
  const uint64_t largest = group_threads / std::min<uint64_t>(std::bit_ceil(inner), 32);
  const uint64_t pieces = width_ > 1 ? reads : parts(reads, 8);
  const uint64_t smallest = inner != 1 ? 1 : std::min<uint64_t>(pieces, 32 / read_bytes);
  uint64_t team = std::min(std::bit_ceil(std::max(parts(reads, held), smallest)), largest);
  // With few lines, the shortest chain of instructions finishes first. 512 threads keep a multiprocessor busy.
  // Past a subgroup it gains barriers, which take as long as eight reads of an element.
  const uint64_t subgroup = call_.device().limits.subgroup_width;
  const uint64_t widest = inner == 1 && width_ == 1 && reads <= 8 * subgroup ? subgroup : largest;
  while (!call_.deterministic() && lines_.count * team < units * 512 && team < std::min(reads, widest)) team *= 2;
  // A reduction keeps nothing, so with lines enough for every thread a team need be no more than a subgroup.
  if (work_ == Work::reduce && !call_.deterministic() && inner == 1)
    while (team > subgroup && lines_.count * team >= units * 2048 && 2 * reads <= team * held * most_stretches)
      team /= 2;
  const bool can_cluster = work_ == Work::transform && inner == 1 && call_.device().features.has(Feature::sm_90a);
  if (variant == "split" || (variant == "cluster" && can_cluster)) team = largest;
  lines_.team_bits = std::countr_zero(team);
  lines_.per_group = group_threads / team;
  lines_.spacing_bits = inner == 1 ? 0 : std::countr_zero(lines_.per_group);
  grid_.x = parts(lines_.count, lines_.per_group);

  const uint64_t stretches = std::max<uint64_t>(parts(reads, team * held), 1);
  if (work_ == Work::apply) return stretches;
  const uint64_t groups = call_.deterministic() ? units : grid_.x;
  // A second launch costs as much time as three or four stretches.
  constexpr uint64_t worth_a_launch = 4;
  // What a lone group reads again must stay in the cache while those of all other groups pass through it.
  // Two stretches gain only where all the clusters run at once.
  const bool gains = stretches > 2
                         ? stretches <= worth_a_launch * cluster_groups || groups * cluster_groups >= 2 * units
                         : stretches == 2 && groups * cluster_groups <= 4 * units;
  if (can_cluster &&
      (variant == "cluster" || (variant.empty() && gains && stretches <= most_stretches * cluster_groups))) {
    form_ = width_ > 1 ? Form::cluster_vectors : Form::cluster_elements;
    return cluster_groups;
  }
  if (stretches <= worth_a_launch) return 1;
  // Four groups fill a multiprocessor. Eight waves of those hide the last, but a transform that is split reads twice.
  const uint64_t to_fill =
      std::min(work_ == Work::reduce || groups < 2 * units ? parts(4 * units, groups) : 1, stretches);
  const uint64_t to_balance = work_ == Work::reduce ? std::min(32 * units / groups, stretches / 16) : 1;
  return std::max({to_fill, to_balance, parts(stretches, most_stretches)});
}

uint64_t LineLaunch::deal_on_cpu() {
  const uint64_t cores = call_.device().limits.compute_units, lanes = call_.device().limits.subgroup_width;
  const uint64_t inner = lines_.inner.divisor, team = inner == 1 ? lanes : 1;
  const uint64_t subgroups = inner == 1 ? lines_.count : lines_.count / inner * parts(inner, lanes);
  const uint64_t length = std::max(lines_.length, 1U),
                 for_accuracy = parts(length, team * cpu_held_reads * most_stretches);
  // Lines that lie side by side are taken a few rows at a time, so that each row is a stream that the prefetchers can
  // follow: they know 32 pages at once.
  constexpr uint64_t page_bytes = 4096, streams = 32;
  const uint64_t rows = std::max<uint64_t>(streams * page_bytes / (inner * size_of(x_.type())), streams);
  // Waking another core pays for 32,768 elements, and two tasks for each core even out their speeds.
  const uint64_t wanted = inner != 1 && work_ != Work::transform
                              ? parts(length, rows)
                              : std::min(parts(2 * cores, call_.deterministic() ? 1 : subgroups), parts(length, 32768));
  lines_.team_bits = std::countr_zero(team);
  lines_.per_group =
      std::clamp<uint64_t>(subgroups * (inner == 1 ? 1 : wanted) / (4 * cores), 1, group_threads / lanes);
  grid_.x = parts(subgroups, lines_.per_group);
  return std::max(wanted, for_accuracy);
}

}  // namespace treadle::reduce
