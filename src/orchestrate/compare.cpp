#include "orchestrate/compare.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#include "runtime/scalars.hpp"

namespace treadle::detail {
namespace {

/// How devices may differ over one type, through fused products, their own approximations and flushed denormals.
struct Leeway {
  double tolerance, least_normal;
};

std::optional<Leeway> leeway_of(DType type) {
  switch (type) {
    case DType::f16: return Leeway{4e-3, 0x1p-14};
    case DType::bf16: return Leeway{2e-2, 0x1p-126};
    case DType::f32: return Leeway{1e-4, 0x1p-126};
    case DType::f64: return Leeway{1e-12, 0x1p-1022};
    default: return {};
  }
}

/// The member of `type` that holds the byte at `offset`, and how far into that member the byte lies.
struct Member {
  const TypeInfo& type;
  size_t offset;
  std::string path;
};

Member member_at(const TypeInfo& type, size_t offset) {
  const bool is_array = type.kind == TypeInfo::Kind::array;
  if (!is_array && type.kind != TypeInfo::Kind::record) return {type, offset, ""};
  for (const TypeInfo& member : type.members) {
    if (offset < member.offset || (!is_array && offset >= member.offset + member.size)) continue;
    Member found = member_at(member, (offset - member.offset) % member.size);
    found.path.insert(0, is_array              ? "[" + std::to_string(offset / member.size) + "]"
                         : member.name.empty() ? ""
                                               : "." + member.name);
    return found;
  }
  return {type, offset, ""};
}

uint64_t ulp_between(DType type, const std::byte* a, const std::byte* b) {
  const auto position = [&](const std::byte* bytes) -> Value {
    if (!leeway_of(type)) return load_value(type, bytes);
    uint64_t bits = 0;
    std::memcpy(&bits, bytes, size_of(type));
    const uint64_t sign = uint64_t{1} << (8 * size_of(type) - 1);
    return bits & sign ? -static_cast<Value>(bits ^ sign) : bits;
  };
  if (std::isnan(load_value(type, a)) || std::isnan(load_value(type, b))) return UINT64_MAX;
  return static_cast<uint64_t>(std::abs(position(a) - position(b)));
}

/// The median size of one scalar over some of the elements in which it was changed. A sum that cancels is as far out
/// as its terms allow, and those are about as large as the results that do not cancel.
Value median_size(const Scalar& scalar, size_t stride, std::span<const std::byte> values, const std::byte* before) {
  const size_t step = (values.size() / stride / 4096 | 1) * stride;
  std::vector<Value> sizes;
  for (size_t at = scalar.offset; at < values.size(); at += step)
    if (const Value size = std::abs(load_value(scalar.type, &values[at]));
        std::isfinite(size) && size != 0 && std::memcmp(&values[at], before + at, size_of(scalar.type)) != 0)
      sizes.push_back(size);
  if (sizes.empty()) return 0;
  const auto middle = sizes.begin() + sizes.size() / 2;
  std::ranges::nth_element(sizes, middle);
  return *middle;
}

}  // namespace

const TypeInfo& span_type(const KernelInfo& kernel, uint32_t offset) {
  const auto holds = [&](const TypeInfo& type) { return type.offset <= offset && offset < type.offset + type.size; };
  const TypeInfo& parameter = *std::ranges::find_if(kernel.parameters, holds);
  return member_at(parameter, offset - parameter.offset).type;
}

std::optional<Difference> compare(const TypeInfo& element, std::span<const std::byte> expected, const std::byte* actual,
                                  const std::byte* before, std::optional<double> tolerance) {
  if (std::memcmp(expected.data(), actual, expected.size()) == 0) return {};
  const std::vector<Scalar> scalars = scalars_of(element);
  std::vector<Value> medians;
  medians.reserve(scalars.size());
  for (const Scalar& scalar : scalars) medians.push_back(median_size(scalar, element.size, expected, before));

  Difference difference{.size = expected.size() / element.size};
  Value worst = -1;
  for (size_t index = 0; index < difference.size; ++index) {
    bool differs = false;
    for (size_t which = 0; which < scalars.size(); ++which) {
      const auto [type, offset] = scalars[which];
      const std::byte *right = &expected[index * element.size + offset], *got = actual + (right - expected.data());
      if (std::memcmp(right, got, size_of(type)) == 0) continue;
      const Value a = load_value(type, right), b = load_value(type, got);
      if (a == b || (std::isnan(a) && std::isnan(b))) continue;
      const Value gap = std::abs(a - b), scale = std::max({std::abs(a), medians[which], Value{0x1p-1074}});
      const Value error = std::isfinite(gap) ? gap / scale : INFINITY;
      if (const auto leeway = leeway_of(type); leeway && tolerance != 0.0)
        if (error <= tolerance.value_or(leeway->tolerance) || gap < leeway->least_normal) continue;

      if (error > worst)
        difference.worst = {index, member_at(element, offset).path, a, b, ulp_between(type, right, got)};
      if (worst < 0) difference.first = difference.worst;
      worst = std::max(worst, error);
      differs = true;
    }
    difference.count += differs;
  }
  return difference.count != 0 ? std::optional(difference) : std::nullopt;
}

}  // namespace treadle::detail
