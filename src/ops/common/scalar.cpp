#include <treadle/scalar.hpp>

#include <fmt/format.h>

#include <cmath>

#include "ops/common/enums.hpp"
#include "ops/common/types.hpp"

namespace treadle {

std::optional<uint64_t> Scalar::bits(DType type) const {
  if (type == DType::f16) return f16(real_).bits;
  if (type == DType::bf16) return bf16(real_).bits;
  if (type == DType::f32) return std::bit_cast<uint32_t>(static_cast<float>(real_));
  if (type == DType::f64) return std::bit_cast<uint64_t>(real_);
  ops::check_enum("bits", "type", type);
  uint64_t value = bits_;
  if (type_ == DType::f32) {
    if (real_ != std::trunc(real_) || real_ < -0x1p63 || real_ >= 0x1p64) return {};
    value = real_ < 0 ? static_cast<int64_t>(real_) : static_cast<uint64_t>(real_);
  }
  if (real_ < 0 ? static_cast<int64_t>(value) < ops::lowest(type) : value > ops::highest(type)) return {};
  return value;
}

std::string Scalar::text() const {
  if (type_ != DType::f32) return real_ < 0 ? std::to_string(static_cast<int64_t>(bits_)) : std::to_string(bits_);
  return fmt::format("{}", real_);
}

uint64_t ops::encoded(const Call& call, const char* argument, const Scalar& value, DType type) {
  const std::optional<uint64_t> bits = value.bits(type);
  if (!bits) call.require(false, argument, "is {}, which {} cannot hold", value.text(), name_of(type));
  return bits.value_or(0);
}

}  // namespace treadle
