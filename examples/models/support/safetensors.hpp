// Weights from a .safetensors file.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "progress.hpp"
#include "weights.hpp"

namespace models {

/// Reads tensors of F32, F16 or BF16. Names have no prefix such as "bert.", and end in "weight" and "bias" where old
/// files have "gamma" and "beta".
class Safetensors : public Weights {
 public:
  Safetensors(const std::filesystem::path& path, treadle::Device device, treadle::DType type);
  std::vector<float> values(const std::string& name, const treadle::Dims& shape) override;

 private:
  [[noreturn]] void refuse(const std::string& problem) const;
  template <class T>
  std::vector<T> read(uint64_t offset, uint64_t count);

  std::filesystem::path path_;
  std::ifstream file_;
  std::map<std::string, nlohmann::json> entries_;
  uint64_t size_, data_start_ = 0, loaded_ = 0;
  Progress progress_{"Loading weights"};
};

}  // namespace models
