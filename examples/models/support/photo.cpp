#include "photo.hpp"

#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <memory>
#include <stdexcept>

namespace models {
namespace {

constexpr int channels = 3;
constexpr int64_t max_pixels = int64_t{1} << 28;

struct Picture {
  Picture(int64_t width, int64_t height) : width(static_cast<int>(width)), height(static_cast<int>(height)) {
    if (width * height > max_pixels) throw std::runtime_error("it has more than 2^28 pixels");
    bytes.resize(width * height * channels);
  }
  int width, height;
  std::vector<uint8_t> bytes;
};

Picture decode(const std::vector<uint8_t>& file) {
  png_image png{.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, decltype(&png_image_free)> reading(&png, png_image_free);
  if (png_image_begin_read_from_memory(&png, file.data(), file.size())) {
    Picture picture(png.width, png.height);
    png.format = PNG_FORMAT_RGB;
    if (!png_image_finish_read(&png, nullptr, picture.bytes.data(), 0, nullptr)) throw std::runtime_error(png.message);
    return picture;
  }
  const std::unique_ptr<void, decltype(&tj3Destroy)> jpeg(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  if (tj3DecompressHeader(jpeg.get(), file.data(), file.size()) != 0 || tj3Get(jpeg.get(), TJPARAM_JPEGWIDTH) <= 0)
    throw std::runtime_error("it is neither a PNG nor a JPEG file");
  Picture picture(tj3Get(jpeg.get(), TJPARAM_JPEGWIDTH), tj3Get(jpeg.get(), TJPARAM_JPEGHEIGHT));
  if (tj3Decompress8(jpeg.get(), file.data(), file.size(), picture.bytes.data(), 0, TJPF_RGB) != 0)
    throw std::runtime_error(tj3GetErrorStr(jpeg.get()));
  return picture;
}

// Catmull-Rom's spline.
double cubic(double x) {
  x = std::abs(x);
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

// Scales each row to `width` and keeps its middle `side` pixels, as a column of the result.
Picture scale_and_transpose(const Picture& from, int64_t width, int side) {
  Picture to(from.height, side);
  const double step = static_cast<double>(from.width) / static_cast<double>(width), reach = std::max(step, 1.0);
  const int64_t margin = (width - side) / 2;
  for (int x = 0; x < side; ++x) {
    const double centre = (static_cast<double>(margin + x) + 0.5) * step;
    const int first = std::max(static_cast<int>(centre - 2 * reach), 0);
    const int end = std::min(static_cast<int>(centre + 2 * reach) + 1, from.width);
    std::vector<double> weights;
    double total = 0;
    for (int i = first; i < end; ++i) total += weights.emplace_back(cubic((i + 0.5 - centre) / reach));
    for (size_t y = 0; y < static_cast<size_t>(from.height); ++y)
      for (int c = 0; c < channels; ++c) {
        double sum = 0;
        for (int i = first; i < end; ++i) sum += weights[i - first] * from.bytes[(y * from.width + i) * channels + c];
        to.bytes[(y + static_cast<size_t>(x) * to.width) * channels + c] =
            std::clamp(std::lround(sum / total), 0L, 255L);
      }
  }
  return to;
}

}  // namespace

std::vector<float> read_photo(const std::filesystem::path& path, int side) try {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("it cannot be opened");
  const Picture whole = decode({std::istreambuf_iterator<char>(file), {}});
  const auto scaled = [&](int64_t length) { return length * (side * 8 / 7) / std::min(whole.width, whole.height); };
  const Picture middle =
      scale_and_transpose(scale_and_transpose(whole, scaled(whole.width), side), scaled(whole.height), side);
  constexpr float mean[channels] = {0.485F, 0.456F, 0.406F}, deviation[channels] = {0.229F, 0.224F, 0.225F};
  std::vector<float> values(middle.bytes.size());
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = (static_cast<float>(middle.bytes[i]) / 255 - mean[i % channels]) / deviation[i % channels];
  return values;
} catch (const std::exception& error) {
  throw std::runtime_error("cannot read " + path.string() + ": " + error.what());
}

}  // namespace models
