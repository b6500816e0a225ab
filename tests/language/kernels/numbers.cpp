#include <treadle/kernel.hpp>

using namespace treadle;

template <class T>
TREADLE_KERNEL void convert(std::span<const T> narrow, std::span<const float> wide, std::span<float> widened,
                            std::span<T> narrowed, std::span<T> computed) {
  const uint32_t i = thread_id().x;
  widened[i] = narrow[i];
  narrowed[i] = wide[i];
  computed[i] = -(narrow[i] * narrow[narrow.size() - 1 - i] + T(0.5));
}
TREADLE_INSTANTIATE(convert_f16, convert<f16>);
TREADLE_INSTANTIATE(convert_bf16, convert<bf16>);

TREADLE_KERNEL void use_vectors(std::span<const vec<f16, 8>> halves, std::span<const vec<float, 3>> points,
                                vec<float, 4> factors, std::span<vec<float, 4>> out) {
  const uint32_t i = thread_id().x;
  const vec<f16, 8> h = halves[i] * 2 - splat<8>(f16(1));
  vec<float, 4> result{dot(h, h), cross(points[i], points[0]).y, h[i % 8], 0};
  result[i % 4] += 1;
  out[i] = result * factors;
}

TREADLE_KERNEL void dot_bytes(std::span<const vec<uint8_t, 4>> a, std::span<const vec<uint8_t, 4>> b, int32_t start,
                              std::span<vec<int32_t, 4>> out) {
  const uint32_t i = thread_id().x;
  const auto signed_a = vec_cast<int8_t>(a[i]), signed_b = vec_cast<int8_t>(b[i]);
  out[i] = {dot4(a[i], b[i], start), dot4(a[i], signed_b, start), dot4(signed_a, b[i], start),
            dot4(signed_a, signed_b, start)};
}
