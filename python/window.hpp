// How Python spells a `Window`.
#pragma once

#include <treadle/window.hpp>

#include "core/operation.hpp"

namespace treadle::python {

template <>
inline constexpr std::string_view choices<ImageLayout> = "channels_first channels_last";

/// The names that may stand for a list of pads.
enum class PaddingName : uint8_t { valid, same, same_upper, same_lower };
template <>
inline constexpr std::string_view choices<PaddingName> = "valid same same_upper same_lower";

/// The argument `padding`: a name, or `Window::pads`.
using Pads = std::variant<PaddingName, Dims>;

inline Window window_of(const Dims& stride, const Pads& padding, const Dims& dilation, ImageLayout layout) {
  if (const auto* pads = std::get_if<Dims>(&padding)) return {stride, dilation, *pads, Padding::given, layout};
  constexpr Padding named[] = {Padding::given, Padding::same_upper, Padding::same_upper, Padding::same_lower};
  return {stride, dilation, {}, named[static_cast<size_t>(std::get<PaddingName>(padding))], layout};
}

/// Checks that `x` has as many spatial axes as the name of the function says.
inline void require_spatial_axes(const char* operation, const Tensor& x, size_t axes) {
  if (x.rank() != axes + 2)
    throw ShapeError(operation, "x",
                     "has shape " + x.shape().text() + ", but must have a batch, channels and " +
                         (axes == 1 ? "one spatial axis" : "two spatial axes"));
}

}  // namespace treadle::python
