#include "core/kernel_arguments.hpp"

#include <fmt/format.h>

#include "bundle/abi.hpp"
#include "core/conversions.hpp"

namespace treadle::python {
namespace {

using Kind = TypeInfo::Kind;

bool has_number(const TypeInfo& type, DType number) {
  if (type.kind == Kind::scalar) return type.dtype == number;
  return std::ranges::any_of(type.members, [&](const TypeInfo& member) { return has_number(member, number); });
}

/// A parameter, or a part of one.
struct Place {
  Call& call;
  Arguments& arguments;
  const TypeInfo& type;
  size_t offset;
  std::string name;

  void set(nb::handle value) const;

 private:
  void require(bool fine, auto problem) const {
    if (!fine) throw ShapeError(call.operation(), name, problem());
  }
  Value read(nb::handle value) const { return {call, value.ptr(), name.c_str()}; }
  Tensor tensor(nb::handle value) const;
  void set_span(nb::handle value) const;
  void set_mdspan(nb::handle value) const;
  void set_untyped(nb::handle value) const;
  void set_members(nb::handle value) const;
  template <class... T>
  void set_number(nb::handle value) const;
};

Tensor Place::tensor(nb::handle value) const {
  const TypeInfo& element = type.members[0];
  const bool is_number = element.kind == Kind::scalar && !type.untyped;
  const bool written = std::ranges::any_of(
      arguments.info().buffers, [&](const BufferInfo& span) { return span.offset == offset && span.writes; });
  if (is_number && !written && PyList_Check(value.ptr()))
    value = call.keep(numpy().attr("asarray")(value, numpy_dtype({element.dtype})));
  Tensor given = call.array(value, name.c_str(), written).tensor;
  require(type.untyped || has_number(element, given.type()) || (!is_number && given.type() == DType::u8), [&] {
    return fmt::format("has elements of {}, and was given ones of {}", element.spelling, name_of(given.type()));
  });
  return given;
}

void Place::set_span(nb::handle value) const {
  const Tensor given = tensor(value);
  const size_t bytes = given.elements().size_bytes(), size = type.untyped ? 1 : type.members[0].size;
  require(given.is_dense(), [] { return "is a span, and was given an array that is not contiguous"; });
  require(bytes % size == 0, [&] { return fmt::format("has elements of {} bytes, and was given {}", size, bytes); });
  arguments.set_buffer(offset, given.elements());
}

void Place::set_mdspan(nb::handle value) const {
  const Tensor given = tensor(value);
  // The numbers of one struct lie along one more axis.
  const auto width = static_cast<int64_t>(type.members[0].size / size_of(given.type()));
  require(
      given.rank() == type.count + (width > 1) && (width == 1 || (given.extent(-1) == width && given.stride(-1) == 1)),
      [&] {
        return fmt::format("has {} axes of {}, and was given the shape {}", type.count, type.members[0].spelling,
                           given.shape().text());
      });
  std::vector<int64_t> layout(given.shape().begin(), given.shape().begin() + type.count);
  for (int64_t axis = 0; axis < type.count; ++axis) {
    const int64_t stride = given.extent(axis) > 1 ? given.stride(axis) : 0;
    require(stride >= 0 && stride % width == 0, [] { return "needs strides of whole elements, and none negative"; });
    layout.push_back(stride / width);
  }
  arguments.set_buffer(offset, given.elements());
  arguments.set_bytes(offset + sizeof(abi::Span), std::as_bytes(std::span(layout)));
}

void Place::set_untyped(nb::handle value) const {
  const size_t size = type.kind == Kind::span ? sizeof(uint64_t) : type.size;
  require(nb::hasattr(value, "tobytes") && nb::cast<size_t>(value.attr("nbytes")) == size,
          [&] { return fmt::format("has no type in the code: give a NumPy value of {} bytes", size); });
  const auto bytes = nb::cast<nb::bytes>(value.attr("tobytes")());
  arguments.set_bytes(offset, {static_cast<const std::byte*>(bytes.data()), size});
}

void Place::set_members(nb::handle value) const {
  const bool is_array = type.kind == Kind::array, by_name = !is_array && nb::isinstance<nb::dict>(value);
  const size_t count = is_array ? type.count : type.members.size();
  // A vector is a struct of one array, and is given as that array.
  const bool is_wrapper = !is_array && !by_name && count == 1 && type.members[0].kind == Kind::array;
  if (by_name)
    require(nb::len(value) == count, [&] { return fmt::format("has {} members, not {}", count, nb::len(value)); });
  else if (!is_wrapper)
    read(value).size(count);
  for (size_t index = 0; index < count; ++index) {
    const TypeInfo& member = type.members[is_array ? 0 : index];
    const Place part{call, arguments, member, offset + (is_array ? index * member.size : member.offset),
                     is_array ? fmt::format("{}[{}]", name, index) : name + "." + member.name};
    part.require(!by_name || nb::borrow<nb::dict>(value).contains(member.name.c_str()), [] { return "is missing"; });
    part.set(is_wrapper ? nb::borrow(value) : by_name ? nb::object(value[member.name.c_str()]) : value[index]);
  }
}

template <class... T>
void Place::set_number(nb::handle value) const {
  const auto set_as = [&]<class N>(N number) {
    if (read(value).kind() == Value::Kind::param) {
      arguments.set_at(offset, from_python<Param<N>>(read(value)));
      return;
    }
    if constexpr (!std::is_arithmetic_v<N>)
      number = N(static_cast<float>(read(value).real()));
    else if (!std::same_as<N, uint64_t> || !nb::try_cast(value, number))
      number = from_python<N>(read(value));
    arguments.set_at(offset, number);
  };
  ((type.dtype == dtype_of<T> ? set_as(T()) : void()), ...);
}

void Place::set(nb::handle value) const {
  if (type.untyped && (type.kind != Kind::span || read(value).kind() != Value::Kind::other))
    set_untyped(value);
  else if (type.kind == Kind::span)
    set_span(value);
  else if (type.kind == Kind::mdspan)
    set_mdspan(value);
  else if (type.kind == Kind::scalar)
    set_number<bool, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, f16, bf16, float,
               double>(value);
  else
    set_members(value);
}

}  // namespace

void set_argument(Call& call, Arguments& arguments, const TypeInfo& parameter, nb::handle value) {
  Place{call, arguments, parameter, parameter.offset, parameter.name}.set(value);
}

}  // namespace treadle::python
