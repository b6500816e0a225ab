// Records the launches of a recurrent layer.
#include <bit>
#include <treadle/recurrent.hpp>

#include "ops/recurrent/check.hpp"
#include "ops/recurrent/variants.hpp"
#include "recurrent_cluster.treadle.hpp"
#include "recurrent_mma.treadle.hpp"
#include "recurrent_resident.treadle.hpp"
#include "recurrent_steps.treadle.hpp"

namespace treadle {
namespace {

using namespace recurrent;
using ops::parts;

/// `length` rounded up, so that rows of any type start on the 16 bytes that a GEMM reads at once.
uint32_t aligned_row(uint32_t length) { return parts(length, 8) * 8; }

/// One call of any of the layers.
class LayerCall : ops::Call {
 public:
  LayerCall(const char* operation, const Recurrent& family, const Gemm& gemm, Commands& commands,
            const RecurrentOptions& options)
      : Call(operation, family, commands), gemm_(gemm), options_(options) {}

  RecurrentOutputs record(Cell cell, const Tensor& x, const Tensor& w, const Tensor& r, const RecurrentOutputs& given) {
    const Checked checked = check(*this, cell, options_, x, w, r, given);
    const RecurrentOutputs& out = checked.out;
    layer_ = checked.layer;
    const Choice choice = choose(*this, layer_, checked.usual_functions, options_.variant);
    const std::string& variant = choice.variant;
    if (out.h.size() == 0) return out;

    const Dims states{layer_.directions, layer_.batch, layer_.hidden};
    const auto in_order = [&](const Tensor& state) {
      return dense(state && options_.batch_first ? state.transposed(0, 1) : state);
    };
    const Tensor biases = scratch(DType::f32, {layer_.directions * layer_.gates * layer_.hidden});
    constants_ = scratch(DType::f32, {layer_.directions, 3, layer_.hidden});
    carried_ = scratch(DType::f32, {states.product(), 2});
    layer_.passed_pitch = variant == "resident" ? choice.resident->pitch() : aligned_row(layer_.hidden);
    passed_ = scratch(variant == "gemm" || variant == "mma" ? layer_.type : DType::f32,
                      {2, states[0], states[1], layer_.passed_pitch});
    commands().launch(AnyKernel(kernels::treadle_recurrent_start),
                      {layer_.passed_pitch, std::max(layer_.batch, slots), layer_.directions}, layer_, passed_.type(),
                      dense(options_.bias).elements(), dense(options_.peepholes).elements(),
                      in_order(options_.initial_h).elements(), in_order(options_.initial_c).elements(),
                      biases.elements(), constants_.elements(), carried_.elements(), passed_.elements());

    write_dense(out.y, {r, options_.lengths}, [&](const Tensor& y) {
      const Dims rows{biases.size(), w.extent(2)};
      const Tensor weights = w.try_reshaped(rows);
      projections_ = gemm_.linear(commands(), {.bias = biases}, x, weights ? weights : dense(w).reshaped(rows),
                                  scratch(DType::f32, {x.extent(0), x.extent(1), biases.size()}));
      const bool swapped = options_.batch_first;
      layer_.input_step = projections_.stride(swapped), layer_.input_item = projections_.stride(!swapped);
      const Dims strides = dense_strides(y.shape());
      layer_.y_step = strides[swapped], layer_.y_direction = strides[1 + swapped],
      layer_.y_item = strides[swapped ? 0 : 2];
      lengths_ = dense(options_.lengths);
      if (variant == "resident") return record_resident(*choice.resident, r, y);
      if (variant == "mma") return record_mma(r, y);
      variant == "cluster" ? record_cluster(r, y) : record_steps(variant, r, y);
    });

    write_dense(out.h, {}, [&](const Tensor& h) {
      write_dense(out.c, {}, [&](const Tensor& c) {
        commands().launch(AnyKernel(kernels::treadle_recurrent_end), {layer_.hidden, layer_.batch, layer_.directions},
                          layer_, options_.batch_first, carried_.elements(), h.elements(), c.elements());
      });
    });
    return out;
  }

 private:
  bool on_cpu() const { return device().features.has(Feature::cpu); }

  Tensor pack(const Tensor& r, uint32_t depth, bool fragments) const {
    const uint32_t tile = tile_units(on_cpu());
    const Grid grid(depth * slots * tile, parts(layer_.hidden, tile), layer_.directions);
    Tensor packed = scratch(fragments ? layer_.type : DType::f32, {grid.z, grid.y, grid.x});
    commands().launch(AnyKernel(kernels::treadle_recurrent_pack), grid, layer_, fragments, dense(r).elements(),
                      packed.elements());
    return packed;
  }

  void record_cluster(const Tensor& r, const Tensor& y) const {
    const uint32_t size = parts(layer_.hidden, cluster_depth_step), depth = size * cluster_depth_step;
    const AnyKernel kernel = layer_.type == DType::f16 ? AnyKernel(kernels::treadle_recurrent_cluster_f16[size - 1])
                                                       : AnyKernel(kernels::treadle_recurrent_cluster_bf16[size - 1]);
    const size_t shared = size_t{depth - std::min(depth, register_depth)} * cluster_warps * warp_units * slots * 2;
    commands().dispatch(kernel,
                        Grid(cluster_groups, parts(layer_.batch, cluster_items), layer_.directions).with_shared(shared),
                        layer_, pack(r, depth, true).elements(), projections_.elements(), constants_.elements(),
                        lengths_.elements(), carried_.elements(), y.elements());
  }

  void record_resident(const ResidentLaunch& resident, const Tensor& r, const Tensor& y) const {
    Residence plan = resident.plan;
    const Grid weights(plan.chunks * slots * resident_threads * chunk_depth, resident.grid.x, layer_.directions);
    const Tensor packed = scratch(DType::f32, {weights.z, weights.y, weights.x});
    commands().launch(AnyKernel(kernels::treadle_recurrent_pack_resident), weights, layer_, plan, dense(r).elements(),
                      packed.elements());
    for (; plan.first < layer_.rounds(); plan.first = plan.last) {
      plan.last = resident.at_once ? layer_.rounds() : plan.first + 1;
      commands().dispatch(AnyKernel(kernels::treadle_recurrent_resident[resident.kernel]), resident.grid, layer_, plan,
                          packed.elements(), projections_.elements(), constants_.elements(), lengths_.elements(),
                          carried_.elements(), passed_.elements(), y.elements());
    }
  }

  void record_mma(const Tensor& r, const Tensor& y) const {
    const AnyKernel kernel = layer_.type == DType::f16 ? AnyKernel(kernels::treadle_recurrent_mma_f16)
                                                       : AnyKernel(kernels::treadle_recurrent_mma_bf16);
    // Each group along y reads the weights again, so there are only as many as fill each multiprocessor with two.
    const uint64_t tiles = parts(layer_.hidden, warp_units);
    const uint64_t sharers = std::max<uint64_t>(2 * device().limits.compute_units / (tiles * layer_.directions), 1);
    const Grid grid(tiles, std::min(parts(layer_.batch, mma_items), sharers), layer_.directions);
    const Tensor weights = with_aligned_rows(r);
    for (uint32_t round = 0; round < layer_.rounds(); ++round)
      commands().dispatch(kernel, grid, layer_, round, weights.elements(), projections_.elements(),
                          constants_.elements(), lengths_.elements(), carried_.elements(), passed_.elements(),
                          y.elements());
  }

  /// `r` with its rows aligned by zeros, which a GEMM would otherwise do in each round.
  Tensor with_aligned_rows(const Tensor& r) const {
    return zero_padded(r, {r.extent(0), r.extent(1), layer_.passed_pitch}, 16);
  }

  void record_steps(const std::string& variant, const Tensor& r, const Tensor& y) const {
    const bool by_gemm = variant == "gemm";
    const Tensor packed = by_gemm ? Tensor() : pack(r, layer_.hidden, false);
    const Tensor weights = by_gemm ? with_aligned_rows(r).slice(2, 0, layer_.hidden).transposed() : Tensor();
    const Tensor products = by_gemm ? scratch(DType::f32, {layer_.directions, layer_.batch, r.extent(1)}) : Tensor();
    // After a GEMM there is no depth to share out, so a thread takes one unit of one sequence.
    const uint32_t tile = tile_units(on_cpu());
    const uint32_t width = by_gemm              ? step_threads / step_items
                           : variant == "group" ? std::max(std::bit_ceil(layer_.hidden), tile)
                                                : tile;
    const Grid grid(parts(layer_.hidden, width), parts(layer_.batch, step_items), layer_.directions);
    const uint32_t at_once = variant == "group" ? layer_.rounds() : 1;
    for (uint32_t round = 0; round < layer_.rounds(); round += at_once) {
      if (by_gemm)
        gemm_.matmul(commands(), {}, passed_.select(0, round % 2).slice(2, 0, layer_.hidden), weights, products);
      const Rounds rounds{round, round + at_once, static_cast<uint32_t>(std::countr_zero(width)), passed_.type()};
      commands().dispatch(AnyKernel(kernels::treadle_recurrent_steps), grid, layer_, rounds, packed.elements(),
                          products.elements(), projections_.elements(), constants_.elements(), lengths_.elements(),
                          carried_.elements(), passed_.elements(), y.elements());
    }
  }

  const Gemm& gemm_;
  const RecurrentOptions& options_;
  Layer layer_{};
  Tensor constants_, carried_, passed_, projections_, lengths_;
};

}  // namespace

RecurrentOutputs Recurrent::rnn(Commands& commands, const RecurrentOptions& options, const Tensor& x, const Tensor& w,
                                const Tensor& r, const RecurrentOutputs& out) const {
  return LayerCall("rnn", *this, gemm_, commands, options).record(Cell::rnn, x, w, r, out);
}

RecurrentOutputs Recurrent::gru(Commands& commands, const RecurrentOptions& options, const Tensor& x, const Tensor& w,
                                const Tensor& r, const RecurrentOutputs& out) const {
  const Cell cell = options.linear_before_reset ? Cell::gru : Cell::gru_in_two_rounds;
  return LayerCall("gru", *this, gemm_, commands, options).record(cell, x, w, r, out);
}

RecurrentOutputs Recurrent::lstm(Commands& commands, const RecurrentOptions& options, const Tensor& x, const Tensor& w,
                                 const Tensor& r, const RecurrentOutputs& out) const {
  return LayerCall("lstm", *this, gemm_, commands, options).record(Cell::lstm, x, w, r, out);
}

std::vector<std::string> Recurrent::variants() const { return variants_for(device().info()); }

}  // namespace treadle
