// Reading and writing the positions of a tensor that another tensor lists.
#pragma once

#include <string>
#include <vector>

#include <treadle/family.hpp>

namespace treadle {

/// What the indices of a gather or a scatter mean.
enum class Indexing : uint8_t {
  /// Each picks a whole slice along `axis`, as an embedding lookup does: ONNX's `Gather`.
  slices,
  /// Each stands for its own position, with its value along `axis`: `GatherElements` and `ScatterElements`.
  elements,
  /// The same, but an extent of 1 on another axis is repeated to the data's: NumPy's `take_along_axis`.
  broadcast_elements,
  /// Each row along their last axis gives coordinates on the axes from `axis` on, and the axes before it are a batch
  /// that both tensors have: `GatherND`, with `axis` as `batch_dims`, and `ScatterND`.
  coordinates,
};

/// What a gather reads.
struct GatherOptions {
  Indexing indexing = Indexing::slices;
  int64_t axis = 0;
};

/// How an update meets the value that is there.
enum class ScatterReduction : uint8_t { none, add, multiply, min, max, mean };

/// Where a scatter writes, and how.
struct ScatterOptions {
  Indexing indexing = Indexing::slices;
  int64_t axis = 0;
  ScatterReduction reduction = ScatterReduction::none;
  /// Forces one of `Gather::variants()`.
  std::string variant{};
};

/// Gathers and scatters with `i32` or `i64` indices, of which negative ones count from the end. An index that is out of
/// range touches nothing, and waiting on the submission throws `OutOfBounds` with its position and value.
class Gather : public Family {
 public:
  using Family::Family;

  /// The parts of `data` that `indices` list.
  Tensor gather(Commands& commands, const GatherOptions& options, const Tensor& data, const Tensor& indices,
                const Tensor& out = {}) const;
  /// `data` with `updates`, which broadcast to what `gather` would give, put in those parts. With `data` as `out`, the
  /// rest is not touched. Updates to one place land in any order, or with `Mode::deterministic` in that of `indices`.
  Tensor scatter(Commands& commands, const ScatterOptions& options, const Tensor& data, const Tensor& indices,
                 const Tensor& updates, const Tensor& out = {}) const;

  /// The ways to scatter.
  std::vector<std::string> variants() const { return {"parallel", "ordered"}; }
};

}  // namespace treadle
