#include <treadle/kernel.hpp>

struct Image {
  float* pixels;  // error: 'image.pixels' is a raw pointer
  int width;
};
TREADLE_KERNEL void f(Image image) { image.pixels[0] = 1; }
