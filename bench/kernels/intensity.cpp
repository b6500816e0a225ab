// Five kernels with one signature, from no arithmetic for each byte to a great deal.
#include <cmath>
#include <treadle/kernel.hpp>

#include "../intensity.hpp"

template <auto Function>
TREADLE_KERNEL void apply(std::span<const float> in, std::span<float> out) {
  out[treadle::thread_id().x] = Function(in, treadle::thread_id().x);
}

TREADLE_INSTANTIATE(intensity_scale, apply<intensity::scale>);
TREADLE_INSTANTIATE(intensity_smooth, apply<intensity::smooth>);
TREADLE_INSTANTIATE(intensity_waves, apply<intensity::waves>);
TREADLE_INSTANTIATE(intensity_newton, apply<intensity::newton>);
TREADLE_INSTANTIATE(intensity_orbit, apply<intensity::orbit>);
