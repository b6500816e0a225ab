// Scan: its checks, and how it cuts lines into tiles.
#include "ops/scan/scan.hpp"

#include <bit>

#include "ops/common/lookahead.hpp"
#include "prefix_sums.treadle.hpp"

namespace treadle {
namespace ops::scan {
namespace {

/// Without subgroups of 32 lanes that are sure to go on running, a tile cannot wait for another.
bool can_chain(const DeviceInfo& device) { return device.features.has(Feature::cuda); }

/// The elements of a line that one thread, or on the CPU one vector, sums in turn, when `lines` of them run side by
/// side.
uint64_t serial_tile(const Call& call, uint64_t lines, uint64_t length, bool by_rows) {
  // The longest has 64 x 256 batches of eight, whose rounding stays within 1e-5; the shortest writes few carries.
  const uint64_t longest = 1 << 14, shortest = by_rows ? 1024 : 32;
  if (call.deterministic()) return 8 * shortest;
  // Tiles cost a second reading, so lines stay whole if they give each core a group, or each multiprocessor two.
  const Limits& limits = call.device().limits;
  const uint64_t busy = uint64_t{limits.compute_units} * threads * (call.device().features.has(Feature::cpu) ? 1 : 2);
  const uint64_t running = by_rows ? lines * limits.subgroup_width : lines;
  const uint64_t tiles = running >= busy || length <= 4 * shortest ? 1 : parts(4 * busy, running);
  return std::clamp(parts(parts(length, tiles), shortest) * shortest, shortest, longest);
}

template <class T, class S>
void record_as(const auto& kernels, const Call& call, const ScanOptions& options, const Tensor& x, const Tensor& y) {
  const size_t axis = call.axis("axis", options.axis, x.rank());
  const uint64_t length = x.shape()[axis], inner = x.shape().part(axis + 1).product(),
                 outer = x.size() / length / inner;
  const DeviceInfo& device = call.device();
  const bool cpu = device.features.has(Feature::cpu);
  const uint64_t half = device.limits.subgroup_width / 2;
  // A CPU has no gathers of 16 bits, so there a vector takes several steps of a few such lines at once.
  const bool by_rows = cpu ? inner <= (sizeof(T) == 2 ? half : 1) && length * inner >= half : inner == 1,
             by_groups = by_rows && !cpu;
  constexpr uint64_t size = 16 / sizeof(T), slots = threads * vectors_held(sizeof(T));
  const uint64_t tile = by_groups ? slots * size : serial_tile(call, by_rows ? outer : outer * inner, length, by_rows);
  const uint64_t tiles = parts(length, tile), tasks = outer * tiles * inner;
  call.limit("elements along the axis", length, uint64_t{1} << 31 | uint64_t{1} << 30);
  call.limit("lines", tasks, UINT32_MAX / (by_rows && cpu ? threads : 2));

  Plan plan{.count = static_cast<uint32_t>(outer),
            .length = static_cast<uint32_t>(length),
            .tile = static_cast<uint32_t>(tile),
            .tiles = Divider::by(tiles),
            .inner = Divider::by(inner),
            .slot_bits = static_cast<uint32_t>(std::bit_width(parts(std::min(length, tile), size) - 1)),
            .exclusive = options.exclusive,
            .reverse = options.reverse,
            .aligned =
                (outer == 1 || length % size == 0) && x.elements().alignment() >= 16 && y.elements().alignment() >= 16};
  if (by_groups && (tiles == 1 || !plan.reverse)) plan.ahead = groups_ahead(device, tile * sizeof(T));
  const uint64_t launched = by_groups ? parts(tasks, slots >> plan.slot_bits) * threads
                            : by_rows ? tasks / inner * device.limits.subgroup_width
                                      : tasks;
  const auto launch = [&](Step step, const Buffer<S>& carries, const Buffer<uint64_t>& statuses) {
    plan.step = step;
    call.commands().launch(kernels[by_rows ? 0 : 1], launched, plan, x.elements().as<T>(), y.elements().as<T>(),
                           carries, statuses);
  };
  if (tiles == 1) return launch(Step::alone, {}, {});
  // The order in which chained tiles meet changes the last bits of floats.
  const bool may_chain = std::is_integral_v<S> || !call.deterministic();
  // A second reading costs less than a chain's waits while it finds the tiles in the cache, and each lane can add up
  // eight earlier totals while that is under way.
  const bool few = by_groups && tiles <= 8 * device.limits.subgroup_width;
  const bool cached = tasks <= uint64_t{2} * device.limits.compute_units;
  if (by_groups && can_chain(device) &&
      (options.variant.empty() ? may_chain && !(few && cached) : options.variant == "chained")) {
    const auto statuses = call.commands().scratch<uint64_t>((tasks + 1) * status_words);
    call.commands().fill(statuses, 0);
    return launch(Step::chained, {}, statuses);
  }
  const Tensor carries = call.scratch(dtype_of<S>, {outer, tiles, inner});
  launch(Step::totals, carries.as<S>(), {});
  if (few) return launch(Step::summed, carries.as<S>(), {});
  record(call, {.axis = 1, .exclusive = true, .variant = options.variant}, carries, carries);
  launch(Step::carried, carries.as<S>(), {});
}

}  // namespace

void record(const Call& call, const ScanOptions& options, const Tensor& x, const Tensor& y) {
  switch (x.type()) {
    case DType::f16: return record_as<f16, float>(kernels::treadle_scan_f16, call, options, x, y);
    case DType::bf16: return record_as<bf16, float>(kernels::treadle_scan_bf16, call, options, x, y);
    case DType::f32: return record_as<float, float>(kernels::treadle_scan_f32, call, options, x, y);
    case DType::f64: return record_as<double, double>(kernels::treadle_scan_f64, call, options, x, y);
    case DType::i32:
    case DType::u32: return record_as<uint32_t, uint32_t>(kernels::treadle_scan_32, call, options, x, y);
    default: return record_as<uint64_t, uint64_t>(kernels::treadle_scan_64, call, options, x, y);
  }
}

}  // namespace ops::scan

std::vector<std::string> Scan::variants() const {
  if (ops::scan::can_chain(device().info())) return {"chained", "passes"};
  return {"passes"};
}

Tensor Scan::sum(Commands& commands, const ScanOptions& options, const Tensor& x, const Tensor& out) const {
  constexpr DType types[] = {DType::f32, DType::f16, DType::bf16, DType::f64,
                             DType::i32, DType::u32, DType::i64,  DType::u64};
  const ops::Call call("cumulative_sum", *this, commands);
  call.input("x", x, types);
  call.axis("axis", options.axis, x.rank());
  if (!options.variant.empty()) call.check_variant(options.variant, variants());
  return call.write_dense(
      call.output("out", out, x.type(), x.shape()), {x},
      [&](const Tensor& y) { ops::scan::record(call, options, call.dense(x), y); }, ops::Call::InPlace::if_same_view);
}

}  // namespace treadle
