// The file is the length of a header in eight bytes, that header in JSON, and the tensors' bytes.
#include "safetensors.hpp"

#include <algorithm>
#include <format>
#include <stdexcept>

namespace models {
namespace {

// The format's own limit.
constexpr uint64_t max_header_bytes = 100'000'000;

std::string plain_name(std::string name) {
  for (std::string_view prefix : {"bert.", "transformer.", "resnet."})
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  const std::string stem = name.substr(0, name.rfind('.'));
  return name.ends_with(".gamma") ? stem + ".weight" : name.ends_with(".beta") ? stem + ".bias" : name;
}

// JSON's reader would round any number to a count.
bool are_counts(const nlohmann::json& list) {
  return list.is_array() && std::ranges::all_of(list, &nlohmann::json::is_number_unsigned);
}

}  // namespace

Safetensors::Safetensors(const std::filesystem::path& path, treadle::Device device, treadle::DType type)
    : Weights(std::move(device), type), path_(path), file_(path, std::ios::binary), size_(file_size(path)) {
  const uint64_t length = read<uint64_t>(0, 1)[0];
  if (length > max_header_bytes) refuse("is not a safetensors file");
  if (length > size_) refuse("is cut short");
  auto header = nlohmann::json::parse(read<char>(sizeof length, length), nullptr, false);
  if (!header.is_object()) refuse("has a damaged header");
  data_start_ = sizeof length + length;
  for (const auto& entry : header.items()) entries_[plain_name(entry.key())] = std::move(entry.value());
}

std::vector<float> Safetensors::values(const std::string& name, const treadle::Dims& shape) try {
  if (!entries_.contains(name)) refuse("has no " + name);
  const nlohmann::json& entry = entries_.at(name);
  const nlohmann::json &extents = entry.at("shape"), &offsets = entry.at("data_offsets");
  if (!are_counts(extents) || !are_counts(offsets)) refuse("has a damaged entry for " + name);
  if (const auto found = extents.get<std::vector<int64_t>>(); !std::ranges::equal(found, shape))
    refuse(std::format("has {} as {}, and the model needs {}", name, found, shape.text()));
  const auto [begin, end] = offsets.get<std::pair<uint64_t, uint64_t>>();
  const auto as_floats = [&]<class T>(T) {
    if (begin > end || end > size_ || end - begin != shape.product() * sizeof(T))
      refuse("is cut short, or has the wrong offsets for " + name);
    const std::vector<T> numbers = read<T>(data_start_ + begin, shape.product());
    progress_.show(loaded_ += end - begin, size_);
    return std::vector<float>(numbers.begin(), numbers.end());
  };
  const std::string stored_type = entry.at("dtype");
  if (stored_type == "F32") return as_floats(float{});
  if (stored_type == "F16") return as_floats(treadle::f16{});
  if (stored_type == "BF16") return as_floats(treadle::bf16{});
  refuse("has " + name + " as " + stored_type + ", and not F32, F16 or BF16");
} catch (const nlohmann::json::exception& error) {
  refuse("has a damaged entry for " + name + ": " + error.what());
}

void Safetensors::refuse(const std::string& problem) const { throw std::runtime_error(path_.string() + " " + problem); }

template <class T>
std::vector<T> Safetensors::read(uint64_t offset, uint64_t count) {
  std::vector<T> items(count);
  file_.seekg(static_cast<std::streamoff>(offset));
  if (!file_.read(reinterpret_cast<char*>(items.data()), static_cast<std::streamsize>(count * sizeof(T))))
    refuse("is cut short, or cannot be read");
  return items;
}

}  // namespace models
