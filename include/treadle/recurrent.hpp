// Recurrent layers, as ONNX defines them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <treadle/commands.hpp>
#include <treadle/family.hpp>
#include <treadle/gemm.hpp>

namespace treadle {

/// The order in which a layer takes its steps. A bidirectional one has two directions, the forward one first.
enum class Direction : uint8_t { forward, reverse, bidirectional };

/// A function that a recurrent cell applies.
struct GateFunction {
  enum class Kind : uint8_t {
    sigmoid,
    tanh,
    relu,
    affine,
    leaky_relu,
    thresholded_relu,
    scaled_tanh,
    hard_sigmoid,
    elu,
    softsign,
    softplus,
  };
  Kind kind = Kind::tanh;
  /// By default those of ONNX's operator of that name.
  std::optional<float> alpha{}, beta{};
};

/// The options of a recurrent layer. Any tensor may be left out, and all but `lengths` have the input's type.
struct RecurrentOptions {
  /// [directions, 2 * gates * hidden]: the input's biases, then the recurrence's.
  Tensor bias{};
  /// [batch] of i32. Steps past a sequence's length are not read, and give zeros.
  Tensor lengths{};
  /// [directions, batch, hidden]: the state, and an LSTM's cell, before the first step.
  Tensor initial_h{}, initial_c{};
  /// [directions, 3 * hidden]: an LSTM's peepholes for its input, output and forget gates.
  Tensor peepholes{};
  Direction direction = Direction::forward;
  /// For each direction, one for an RNN, two for a GRU and three for an LSTM. By default the usual ones.
  std::vector<GateFunction> activations{};
  /// Limits the magnitude of what goes into each gate's function.
  std::optional<float> clip{};
  /// Whether an LSTM's forget gate is one less its input gate.
  bool input_forget = false;
  /// Whether a GRU's reset gate scales the product with the state, as in PyTorch, and not the state.
  bool linear_before_reset = false;
  /// Whether the batch is the first axis of the input, the states and the outputs.
  bool batch_first = false;
  /// One of `variants()`, in place of the library's choice.
  std::string variant{};
};

/// What a recurrent layer gives. The states may be the initial ones.
struct RecurrentOutputs {
  /// [steps, directions, batch, hidden]: the state after each step.
  Tensor y{};
  /// [directions, batch, hidden]: the last state and, for an LSTM alone, the last cell.
  Tensor h{}, c{};
};

/// Recurrent layers of f32, f16 and bf16. The input `x` is [steps, batch, size], its weights `w` are
/// [directions, gates * hidden, size], and the state's weights `r` are [directions, gates * hidden, hidden].
class Recurrent : public Family {
 public:
  explicit Recurrent(const Device& device, Mode mode = Mode::fast) : Family(device, mode), gemm_(device, mode) {}

  /// Records a layer with one gate.
  RecurrentOutputs rnn(Commands& commands, const RecurrentOptions& options, const Tensor& x, const Tensor& w,
                       const Tensor& r, const RecurrentOutputs& out = {}) const;
  /// Records a GRU, whose gates are update, reset and hidden.
  RecurrentOutputs gru(Commands& commands, const RecurrentOptions& options, const Tensor& x, const Tensor& w,
                       const Tensor& r, const RecurrentOutputs& out = {}) const;
  /// Records an LSTM, whose gates are input, output, forget and cell.
  RecurrentOutputs lstm(Commands& commands, const RecurrentOptions& options, const Tensor& x, const Tensor& w,
                        const Tensor& r, const RecurrentOutputs& out = {}) const;

  /// The variants that this device has. One that does not suit a layer throws `Unsupported`.
  std::vector<std::string> variants() const;

 private:
  Gemm gemm_;
};

}  // namespace treadle
