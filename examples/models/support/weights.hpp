// A model's weights, by name.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <treadle/family.hpp>

namespace models {

/// Where a model takes its weights from, and the device, type and mode that it runs with.
class Weights {
 public:
  Weights(treadle::Device device, treadle::DType type) : device(std::move(device)), type(type) {}
  Weights(const Weights&) = delete;
  virtual ~Weights() = default;

  /// The numbers called `name`. Throws unless they are there and have that shape.
  virtual std::vector<float> values(const std::string& name, const treadle::Dims& shape) = 0;
  /// The same on the device.
  treadle::Tensor get(const std::string& name, const treadle::Dims& shape) {
    return upload(values(name, shape), shape);
  }
  /// Any numbers on the device.
  treadle::Tensor upload(std::span<const float> values, const treadle::Dims& shape) const {
    if (type == treadle::DType::f16)
      return {device.upload(std::vector<treadle::f16>(values.begin(), values.end())), shape};
    if (type == treadle::DType::bf16)
      return {device.upload(std::vector<treadle::bf16>(values.begin(), values.end())), shape};
    return {device.upload(values), shape};
  }

  const treadle::Device device;
  const treadle::DType type;
  treadle::Mode mode = treadle::Mode::fast;
};

}  // namespace models
