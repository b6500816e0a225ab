#include <bit>
#include <cmath>
#include <treadle/recurrent.hpp>

#include "ops/common/call.hpp"
#include "ops/recurrent/residence.hpp"
#include "recurrent_cluster.treadle.hpp"
#include "recurrent_mma.treadle.hpp"
#include "recurrent_resident.treadle.hpp"
#include "recurrent_steps.treadle.hpp"

namespace treadle {
namespace {

using namespace recurrent;
using ops::parts;
using Kind = GateFunction::Kind;

Curve curve_of(const GateFunction& function) {
  using Shape = Curve::Shape;
  const auto alpha = [&](float usual) { return function.alpha.value_or(usual); };
  const auto beta = [&](float usual) { return function.beta.value_or(usual); };
  switch (function.kind) {
    case Kind::sigmoid: return {Shape::sigmoid};
    case Kind::relu: return {Shape::lines, 0};
    case Kind::affine: return {Shape::lines, alpha(1), alpha(1), beta(0), -INFINITY};
    case Kind::leaky_relu: return {Shape::lines, alpha(0.01F)};
    case Kind::thresholded_relu: return {Shape::lines, 0, 1, 0, alpha(1)};
    case Kind::scaled_tanh: return {Shape::tanh, alpha(1), beta(1)};
    case Kind::hard_sigmoid: return {Shape::ramp, alpha(0.2F), alpha(0.2F), beta(0.5F), -INFINITY};
    case Kind::elu: return {Shape::elu, alpha(1)};
    case Kind::softsign: return {Shape::softsign};
    case Kind::softplus: return {Shape::softplus};
    default: return {Shape::tanh};
  }
}

/// `length` rounded up, so that rows of any type start on the 16 bytes that a GEMM reads at once.
uint32_t aligned_row(uint32_t length) { return parts(length, 8) * 8; }

/// One call of any of the layers.
class LayerCall : ops::Call {
 public:
  LayerCall(const char* operation, Cell cell, const Recurrent& family, const Gemm& gemm, Commands& commands,
            const RecurrentOptions& options)
      : Call(operation, family, commands), gemm_(gemm), options_(options), offered_(family.variants()) {
    layer_.cell = cell;
    layer_.gates = cell == Cell::lstm ? 4 : cell == Cell::rnn ? 1 : 3;
    layer_.directions = options.direction == Direction::bidirectional ? 2 : 1;
    layer_.reversed = options.direction == Direction::forward ? 0 : layer_.directions;
    layer_.clip = options.clip.value_or(INFINITY);
    layer_.input_forget = options.input_forget;
    require(layer_.clip > 0, "clip", "is {}, but must be positive", layer_.clip);
    take_functions();
  }

  RecurrentOutputs record(const Tensor& x, const Tensor& w, const Tensor& r, const RecurrentOutputs& given) {
    const RecurrentOutputs out = check(x, w, r, given);
    const std::string variant = choose();
    if (out.h.size() == 0) return out;

    const Dims states{layer_.directions, layer_.batch, layer_.hidden};
    const auto in_order = [&](const Tensor& state) {
      return dense(state && options_.batch_first ? state.transposed(0, 1) : state);
    };
    const Tensor biases = scratch(DType::f32, {layer_.directions * layer_.gates * layer_.hidden});
    constants_ = scratch(DType::f32, {layer_.directions, 3, layer_.hidden});
    carried_ = scratch(DType::f32, {states.product(), 2});
    layer_.passed_pitch = variant == "resident" ? resident_->pitch() : aligned_row(layer_.hidden);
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
      if (variant == "resident") return record_resident(r, y);
      if (variant == "mma") return record_mma(r, y);
      variant == "cluster" ? record_cluster(r, y) : record_steps(variant, r, y);
    });

    const auto end = [&](const Tensor& h, const Tensor& c) {
      commands().launch(AnyKernel(kernels::treadle_recurrent_end), {layer_.hidden, layer_.batch, layer_.directions},
                        layer_, options_.batch_first, carried_.elements(), h.elements(), c.elements());
    };
    write_dense(out.h, {}, [&](const Tensor& h) {
      if (!out.c) return end(h, {});
      write_dense(out.c, {}, [&](const Tensor& c) { end(h, c); });
    });
    return out;
  }

 private:
  void take_functions() {
    const size_t each = layer_.cell == Cell::lstm  ? 3
                        : layer_.cell == Cell::rnn ? 1
                                                   : 2,
                 count = each * layer_.directions;
    const std::vector<GateFunction>& given = options_.activations;
    require(given.empty() || given.size() == count, "activations", "are {}, but must be {}", given.size(), count);
    for (size_t i = 0; i < count; ++i) {
      const GateFunction usual{i % each == 0 && each > 1 ? Kind::sigmoid : Kind::tanh};
      const GateFunction& function = given.empty() ? usual : given[i];
      usual_functions_ &= function.kind == usual.kind;
      layer_.curves[i / each * 3 + i % each] = curve_of(function);
    }
  }

  RecurrentOutputs check(const Tensor& x, const Tensor& w, const Tensor& r, const RecurrentOutputs& given) {
    input("x", x, ops::float_types);
    input("r", r);
    require(x.rank() == 3, "x", "has shape {}, but must have three axes", x.shape().text());
    require(r.rank() == 3, "r", "has shape {}, but must have three axes", r.shape().text());
    const bool swapped = options_.batch_first, lstm = layer_.cell == Cell::lstm;
    const int64_t steps = x.extent(swapped), batch = x.extent(!swapped), hidden = r.extent(2);
    limit("steps", steps, INT32_MAX);
    limit("sequences", batch, INT32_MAX);
    // A tile's weights are counted in 32 bits.
    limit("units", hidden, 1 << 24);
    layer_.steps = steps, layer_.batch = batch, layer_.hidden = hidden, layer_.type = x.type();
    const int64_t directions = layer_.directions, rows = layer_.gates * hidden;
    const Dims state = swapped ? Dims{batch, directions, hidden} : Dims{directions, batch, hidden};
    input("w", w, x.type(), {directions, rows, x.extent(2)});
    input("r", r, x.type(), {directions, rows, hidden});
    const auto optional = [&](const char* argument, const Tensor& tensor, const Dims& shape, bool allowed = true) {
      require(allowed || !tensor, argument, "is for an LSTM alone");
      if (tensor) input(argument, tensor, x.type(), shape);
    };
    optional("bias", options_.bias, {directions, 2 * rows});
    optional("initial_h", options_.initial_h, state);
    optional("initial_c", options_.initial_c, state, lstm);
    optional("peepholes", options_.peepholes, {directions, 3 * hidden}, lstm);
    optional("c", given.c, state, lstm);
    if (options_.lengths) input("lengths", options_.lengths, DType::i32, {batch});
    const Dims all = swapped ? Dims{batch, steps, directions, hidden} : Dims{steps, directions, batch, hidden};
    RecurrentOutputs out{output("y", given.y, x.type(), all), output("h", given.h, x.type(), state),
                         lstm ? output("c", given.c, x.type(), state) : Tensor()};
    require(!clashes(out.h, {out.y}), "h", "overlaps y");
    require(!clashes(out.c, {out.y, out.h}), "c", "overlaps y or h");
    return out;
  }

  bool on_cpu() const { return device().features.has(Feature::cpu); }

  std::string choose() {
    if (layer_.hidden > step_threads) std::erase(offered_, "group");
    const bool suits_tensor_cores = layer_.type != DType::f32 && usual_functions_;
    if (layer_.hidden > cluster_max_hidden || !suits_tensor_cores) std::erase(offered_, "cluster");
    if (layer_.hidden > mma_max_hidden || !suits_tensor_cores) std::erase(offered_, "mma");
    if (usual_functions_ || layer_.cell == Cell::rnn) resident_ = plan_residence(device(), layer_, deterministic());
    if (!resident_) std::erase(offered_, "resident");
    if (!options_.variant.empty()) return check_variant(options_.variant, offered_), options_.variant;

    const auto has = [&](const char* name) { return std::ranges::count(offered_, name) != 0; };
    if (has("cluster")) return "cluster";
    if (has("resident") && resident_->at_once) return "resident";
    if (has("mma")) return "mma";
    if (has("resident") && (deterministic() || resident_->waves <= (layer_.type == DType::f32 ? 2 : 1)))
      return "resident";
    // Each four sequences read all the weights in each round. One multiprocessor reads 64 KB in the time of a launch.
    const uint64_t readers = layer_.directions * (deterministic() ? 1 : parts(layer_.batch, step_items));
    const uint64_t bytes = uint64_t{layer_.hidden} * layer_.hidden * slots * sizeof(float);
    const uint32_t units = device().limits.compute_units;
    if (has("group") && (on_cpu() || bytes <= 64 << 10 || readers >= units / 4)) return "group";
    // Past 128 KB for each multiprocessor a GEMM, which reads narrow weights and reads them once, repays its launch.
    return !on_cpu() && readers * bytes >= units * (uint64_t{128} << 10) ? "gemm" : "steps";
  }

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

  void record_resident(const Tensor& r, const Tensor& y) const {
    Residence plan = resident_->plan;
    const Grid weights(plan.chunks * slots * resident_threads * chunk_depth, resident_->grid.x, layer_.directions);
    const Tensor packed = scratch(DType::f32, {weights.z, weights.y, weights.x});
    commands().launch(AnyKernel(kernels::treadle_recurrent_pack_resident), weights, layer_, plan, dense(r).elements(),
                      packed.elements());
    for (; plan.first < layer_.rounds(); plan.first = plan.last) {
      plan.last = resident_->at_once ? layer_.rounds() : plan.first + 1;
      commands().dispatch(AnyKernel(kernels::treadle_recurrent_resident[resident_->kernel]), resident_->grid, layer_,
                          plan, packed.elements(), projections_.elements(), constants_.elements(), lengths_.elements(),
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
    if (r.is_dense() && r.extent(2) == layer_.passed_pitch && r.elements().alignment() >= 16) return r;
    Tensor aligned = scratch(r.type(), {r.extent(0), r.extent(1), layer_.passed_pitch});
    commands().fill(aligned.elements().as<uint32_t>(), 0);
    copy(r, aligned.slice(2, 0, layer_.hidden));
    return aligned;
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
  std::vector<std::string> offered_;
  Layer layer_{};
  bool usual_functions_ = true;
  std::optional<ResidentLaunch> resident_;
  Tensor constants_, carried_, passed_, projections_, lengths_;
};

}  // namespace

RecurrentOutputs Recurrent::rnn(Commands& commands, const RecurrentOptions& options, const Tensor& x, const Tensor& w,
                                const Tensor& r, const RecurrentOutputs& out) const {
  return LayerCall("rnn", Cell::rnn, *this, gemm_, commands, options).record(x, w, r, out);
}

RecurrentOutputs Recurrent::gru(Commands& commands, const RecurrentOptions& options, const Tensor& x, const Tensor& w,
                                const Tensor& r, const RecurrentOutputs& out) const {
  const Cell cell = options.linear_before_reset ? Cell::gru : Cell::gru_in_two_rounds;
  return LayerCall("gru", cell, *this, gemm_, commands, options).record(x, w, r, out);
}

RecurrentOutputs Recurrent::lstm(Commands& commands, const RecurrentOptions& options, const Tensor& x, const Tensor& w,
                                 const Tensor& r, const RecurrentOutputs& out) const {
  return LayerCall("lstm", Cell::lstm, *this, gemm_, commands, options).record(x, w, r, out);
}

std::vector<std::string> Recurrent::variants() const {
  std::vector<std::string> names{"group", "steps", "gemm"};
  if (device().info().features.has(Feature::cuda)) names.emplace_back("resident");
  if (device().info().features.has(Feature::sm_80)) names.emplace_back("mma");
  if (device().info().features.has(Feature::sm_90a)) names.emplace_back("cluster");
  return names;
}

}  // namespace treadle
