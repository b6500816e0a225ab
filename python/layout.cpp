// Binds `Layout`.
#include <treadle/layout.hpp>

#include "numbers.hpp"

namespace treadle::python {

template <>
inline constexpr std::string_view choices<PadMode> = "constant reflect edge wrap";

namespace {

using Axes = std::optional<Dims>;

const Registration layout_operations([] {
  define("copy(x, /)", "A dense copy.", [](const Layout& family, Commands& commands, const Tensor& x, const Out& out) {
    return family.copy(commands, x, out);
  });
  define("permute_dims(x, /, axes=None)", "A copy whose axis `i` is `axes[i]` of `x`; by default they are reversed.",
         [](const Layout& family, Commands& commands, const Tensor& x, const Axes& axes, const Out& out) {
           return family.transpose(commands, axes.value_or(Dims()), x, out);
         });
  define("slice(x, /, starts, ends, axes=None, steps=None)", "A copy of a part, as ONNX's `Slice` defines it.",
         [](const Layout& family, Commands& commands, const Tensor& x, const Dims& starts, const Dims& ends,
            const Axes& axes, const Axes& steps, const Out& out) {
           return family.slice(commands, {starts, ends, axes.value_or(Dims()), steps.value_or(Dims())}, x, out);
         });
  define("expand(x, /, shape)", "A copy repeated to the shape that `x` and `shape` broadcast to.",
         [](const Layout& family, Commands& commands, const Tensor& x, const Dims& shape, const Out& out) {
           return family.expand(commands, shape, x, out);
         });
  define("tile(x, repetitions, /)", "`x` laid end to end along each axis.",
         [](const Layout& family, Commands& commands, const Tensor& x, const Dims& repeats, const Out& out) {
           return family.tile(commands, repeats, x, out);
         });
  define("concat(arrays, /, axis=0)", "The arrays end to end along `axis`.",
         [](const Layout& family, Commands& commands, const std::vector<Tensor>& arrays, int64_t axis, const Out& out) {
           return family.concat(commands, axis, arrays, out);
         });
  define("split(x, /, sizes, axis=0)", "Copies of the parts along `axis`: with those extents, or that many equal ones.",
         [](const Layout& family, Commands& commands, const Tensor& x,
            const std::variant<int64_t, std::vector<int64_t>>& sizes, int64_t axis, const Out& out) {
           std::vector<Tensor> outs = out.rest;
           if (out) outs.insert(outs.begin(), out);
           if (const auto* parts = std::get_if<int64_t>(&sizes))
             return family.split(commands, {.axis = axis, .parts = *parts}, x, outs);
           return family.split(commands, {.axis = axis, .sizes = std::get<1>(sizes)}, x, outs);
         });
  define("pad(x, /, pad, mode='constant', value=0, *, axes=None)",
         "`x` with a border. `pad` has a number before and one after for each of `axes`: by default the last, then the "
         "one before it.",
         [](const Layout& family, Commands& commands, const Tensor& x, const std::vector<int64_t>& pad, PadMode mode,
            const AnyNumber& value, const Axes& axes, const Out& out) {
           if (pad.size() % 2 != 0) throw ShapeError("pad", "pad", "must have two numbers for each axis");
           PadOptions options{.axes = axes.value_or(Dims()), .mode = mode, .value = scalar(value)};
           for (size_t i = 0; i < pad.size(); i += 2) {
             options.before.insert(axes ? i / 2 : 0, pad[i]);
             options.after.insert(axes ? i / 2 : 0, pad[i + 1]);
           }
           return family.pad(commands, options, x, out);
         });
});

}  // namespace
}  // namespace treadle::python
