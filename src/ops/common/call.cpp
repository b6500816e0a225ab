#include "ops/common/call.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>

#include "ops/common/enums.hpp"
#include "runtime/recording.hpp"

namespace treadle::ops {
namespace {

/// Whether each axis steps past all that the axes of smaller stride cover.
bool positions_differ(const Tensor& tensor) {
  std::array<std::pair<int64_t, int64_t>, max_rank> axes{};
  for (size_t axis = 0; axis < tensor.rank(); ++axis)
    axes[axis] = {std::abs(tensor.strides()[axis]), tensor.shape()[axis]};
  std::ranges::sort(axes);
  int64_t covered = 0;
  for (auto [stride, extent] : axes) {
    if (extent <= 1) continue;
    if (stride <= covered) return false;
    covered += stride * (extent - 1);
  }
  return true;
}

bool same_view(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape() || size_of(a.type()) != size_of(b.type())) return false;
  for (size_t axis = 0; axis < a.rank(); ++axis)
    if (a.shape()[axis] > 1 && a.strides()[axis] != b.strides()[axis]) return false;
  return a.elements().region().address == b.elements().region().address;
}

}  // namespace

Call::Call(const char* operation, const Family& family, Commands& commands)
    : operation_(operation), family_(family), commands_(commands), transaction_(commands) {
  transaction_.tie_to_device();
  check_enum(operation, "mode", family.mode());
  const Device other = commands.device();
  require(other == family.device(), "commands", "are for another device ({}) than this family ({})", other.info().id,
          device().id);
}

void Call::refuse(const char* argument, fmt::string_view problem, fmt::format_args args) const {
  throw ShapeError(operation_, argument, fmt::vformat(problem, args));
}

void Call::limit(const char* what, uint64_t count, uint64_t most) const {
  if (count > most)
    throw Unsupported(operation_, fmt::format("fewer {}", what), fmt::format("at most {}", most),
                      std::to_string(count));
}

void Call::input(const char* argument, const Tensor& tensor, std::span<const DType> types) const {
  require(static_cast<bool>(tensor), argument, "is missing");
  const detail::Region& region = tensor.elements().region();
  if (!region.storage || region.storage->queue != family_.device().queue())
    detail::check_device(region, *family_.device().queue(), operation_, argument);
  if (types.empty() || std::ranges::count(types, tensor.type()) != 0) return;
  std::vector<std::string_view> names;
  for (DType type : types) names.push_back(name_of(type));
  require(false, argument, "holds {}, but must hold {}{}", name_of(tensor.type()), names.size() > 1 ? "one of " : "",
          fmt::format("{}", fmt::join(names, ", ")));
}

void Call::input(const char* argument, const Tensor& tensor, DType type, const Dims& shape) const {
  input(argument, tensor, {&type, 1});
  if (tensor.shape() != shape)
    require(false, argument, "has shape {}, but must have {}", tensor.shape().text(), shape.text());
}

size_t Call::axis(const char* argument, int64_t axis, size_t rank) const {
  const auto count = static_cast<int64_t>(rank);
  require(axis >= -count && axis < count, argument, "is {}, but there are {} axes", axis, rank);
  return axis < 0 ? axis + count : axis;
}

Dims Call::distinct_axes(const Dims& axes, size_t rank) const {
  Dims found;
  for (int64_t given : axes) {
    const auto index = static_cast<int64_t>(axis("axes", given, rank));
    require(!std::ranges::contains(found, index), "axes", "name axis {} twice", index);
    found.push_back(index);
  }
  return found;
}

Tensor Call::output(const char* argument, const Tensor& given, DType type, const Dims& shape) const {
  if (!given) return fresh(type, shape);
  input(argument, given, type, shape);
  if (given.size() != 0 && !positions_differ(given))
    require(false, argument, "has strides {}, with which its elements may overlap", given.strides().text());
  return given;
}

void Call::check_variant(std::string_view variant, std::span<const std::string> offered) const {
  if (std::ranges::count(offered, variant) == 0)
    throw Unsupported(fmt::format("{} on {}", operation_, device().id), "a variant that suits it",
                      fmt::format("one of {}", fmt::join(offered, ", ")), std::string(variant));
}

Tensor Call::scratch(DType type, const Dims& shape) const {
  return {commands_.scratch<std::byte>(detail::bytes_of(shape.product(), size_of(type))), type, shape};
}

Tensor Call::copied(const Tensor& tensor) const {
  Tensor result = scratch(tensor.type(), tensor.shape());
  copy(tensor, result);
  return result;
}

Tensor Call::dense(const Tensor& tensor, size_t alignment) const {
  const bool suits = tensor.elements().empty() || (tensor.is_dense() && tensor.elements().alignment() >= alignment);
  return suits ? tensor : copied(tensor);
}

Tensor Call::zero_padded(const Tensor& tensor, const Dims& shape, size_t alignment) const {
  return tensor.shape() == shape ? dense(tensor, alignment) : copy_padded(tensor, scratch(tensor.type(), shape));
}

Tensor Call::copy_padded(const Tensor& from, const Tensor& to) const {
  if (to.size() != from.size()) commands_.fill(to.elements().as<uint8_t>(), 0);
  copy(from, {to.elements(), to.type(), from.shape(), to.strides()});
  return to;
}

bool Call::clashes(const Tensor& output, Inputs inputs, InPlace in_place) {
  return std::ranges::any_of(inputs, [&](const Tensor& input) {
    return output.elements().overlaps(input.elements()) &&
           !(in_place == InPlace::if_same_view && same_view(output, input));
  });
}

}  // namespace treadle::ops
