// Bluestein's scheme: between two products with a chirp, a transform is a convolution with its conjugate, which
// transforms of any longer length can do.
#pragma once

#include "ops/fft/lines.hpp"

namespace treadle::ops::fft {

/// Records the first results of the transform of each line of `from`, as many as `to` holds. Neither has an edge.
void convolve(const Lines& lines, const End& from, const End& to);

}  // namespace treadle::ops::fft
