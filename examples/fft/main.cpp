// Finds the tones in a second of noisy sound.
#include <cmath>
#include <complex>
#include <cstdio>
#include <numbers>
#include <random>

#include <treadle/error.hpp>
#include <treadle/fft.hpp>

int main() try {
  constexpr int rate = 44100;
  std::mt19937 engine(1);  // NOLINT(bugprone-random-generator-seed): the same sound each time
  std::normal_distribution<double> noise;
  std::vector<float> sound(rate);
  for (int i = 0; i < rate; ++i) {
    const double turn = 2 * std::numbers::pi * i / rate;
    sound[i] = static_cast<float>(0.8 * std::sin(440 * turn) + 0.3 * std::sin(1320 * turn) + noise(engine));
  }

  const auto device = treadle::Device::open();
  const treadle::Fft fft(device);
  auto commands = device.record();
  const treadle::Tensor spectrum = fft.real(commands, {.norm = treadle::FftNorm::forward}, device.upload(sound));
  device.submit(commands);

  const auto points = spectrum.elements().as<std::complex<float>>().read().get();
  for (size_t hertz = 0; hertz < points.size(); ++hertz)
    if (const float amplitude = 2 * std::abs(points[hertz]); amplitude > 0.1)
      std::printf("%zu Hz: %.1f\n", hertz, amplitude);
} catch (const treadle::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
