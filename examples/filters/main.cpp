// filters PICTURE.png FOLDER: writes grey.png, blur.png and edges.png there.
#include <png.h>

#include <filesystem>
#include <iostream>
#include <memory>

#include "filters.treadle.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: filters PICTURE.png FOLDER");
  png_image png{.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, decltype(&png_image_free)> reading(&png, png_image_free);
  const auto check = [&](bool fine, const std::filesystem::path& file) {
    if (!fine) throw std::runtime_error(file.string() + ": " + png.message);
  };
  check(png_image_begin_read_from_file(&png, argv[1]), argv[1]);
  png.format = PNG_FORMAT_RGBA;
  std::vector<Pixel> pixels(size_t{png.width} * png.height);
  check(png_image_finish_read(&png, nullptr, pixels.data(), 0, nullptr), argv[1]);

  const auto device = treadle::Device::open();
  const auto source = device.upload(pixels), target = device.buffer<Pixel>(pixels.size());
  const std::filesystem::path folder = argv[2];
  create_directories(folder);
  for (const auto& filter : {kernels::grey, kernels::blur, kernels::edges}) {
    treadle::run(filter, {png.width, png.height}, source.shaped(png.height, png.width),
                 target.shaped(png.height, png.width));
    const std::filesystem::path file = folder / (filter.info().name + ".png");
    check(png_image_write_to_file(&png, file.c_str(), 0, target.read().get().data(), 0, nullptr), file);
    std::cout << file.string() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
