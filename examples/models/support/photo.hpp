// A photo as an image classifier takes it.
#pragma once

#include <filesystem>
#include <vector>

namespace models {

/// The middle of a JPEG or PNG file as `side` x `side` x 3 numbers: scaled so that the shorter side is 8/7 of `side`,
/// cropped, and normalised by ImageNet's mean and deviation.
std::vector<float> read_photo(const std::filesystem::path& path, int side);

}  // namespace models
