// Two results for one span, compared number by number.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <treadle/cross_check.hpp>
#include <treadle/reflection.hpp>

namespace treadle::detail {

/// The type of the span at `offset` in a kernel's argument block.
const TypeInfo& span_type(const KernelInfo& kernel, uint32_t offset);

/// How `actual` differs from `expected`, if it does by more than `CrossCheck::tolerance` allows. `before` is what they
/// both started as: what was left alone has no say in the argument's median size. Padding is not compared.
std::optional<Difference> compare(const TypeInfo& element, std::span<const std::byte> expected, const std::byte* actual,
                                  const std::byte* before, std::optional<double> tolerance);

}  // namespace treadle::detail
