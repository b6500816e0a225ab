// A kernel with its arguments.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <treadle/buffer.hpp>
#include <treadle/dtype.hpp>
#include <treadle/module.hpp>
#include <treadle/param.hpp>
#include <treadle/span.hpp>

namespace treadle {

/// What the compiler's error names when a call does not suit its kernel. The first argument is number 1.
template <size_t Number, class Given, class Expected>
struct WrongArgument;
template <size_t Given, size_t Expected>
struct WrongNumberOfArguments;

namespace detail {

/// Memory that a launch uses.
struct Binding {
  Region region;
  /// The span that it is bound to; null when the kernel reaches it by other means.
  const BufferInfo* span = nullptr;
  bool writes = false;
};

/// What a typed call accepts for a parameter `Arg` when some of its arguments are `Param`s.
template <class Given, class Arg>
concept ArgumentFor = std::convertible_to<const Given&, Arg> || std::same_as<Given, Param<Arg>>;

/// Its `type` is the first mistake in a call. It has none if the call is right.
template <class Expected, class Given, size_t Number = 1>
struct FirstMistake {};
template <class... Args, class... Given>
  requires(sizeof...(Args) != sizeof...(Given))
struct FirstMistake<Kernel<Args...>, Kernel<Given...>>
    : std::type_identity<WrongNumberOfArguments<sizeof...(Given), sizeof...(Args)>> {};
template <class Arg, class... Args, class First, class... Given, size_t Number>
  requires(sizeof...(Args) == sizeof...(Given))
struct FirstMistake<Kernel<Arg, Args...>, Kernel<First, Given...>, Number>
    : std::conditional_t<std::is_convertible_v<First, Arg> || ArgumentFor<std::remove_cvref_t<First>, Arg>,
                         FirstMistake<Kernel<Args...>, Kernel<Given...>, Number + 1>,
                         std::type_identity<WrongArgument<Number, First, Arg>>> {};
template <class Handle, class... Given>
using MistakeIn = FirstMistake<Handle, Kernel<Given...>>::type;

/// A handle without a signature, whose arguments are checked when the program runs.
template <class Handle>
concept Untyped = std::same_as<Handle, AnyKernel>;

/// What a call knows of a buffer's elements.
struct Elements {
  size_t size = 1;
  std::optional<DType> type;
  bool is_const = false;
};

/// `Elements` for a `T`.
template <class T>
constexpr Elements elements_of() {
  if constexpr (Number<T>) return {sizeof(T), dtype_of<T>, std::is_const_v<T>};
  return {sizeof(T), {}, std::is_const_v<T>};
}

}  // namespace detail

/// A kernel's argument block, for callers that learn its signature at run time. What is not set is zero, or empty.
/// Every setter throws `ShapeError` for a value that does not suit its place.
class Arguments {
 public:
  explicit Arguments(AnyKernel kernel);
  /// All of a typed kernel's arguments, each a value or a `Param`.
  template <class... Args, detail::ArgumentFor<Args>... Given>
    requires(sizeof...(Given) > 0)
  Arguments(Kernel<Args...> kernel, const Given&... given) : Arguments(kernel) {
    size_t index = 0;
    (set_as<Args>(index++, given), ...);
  }

  /// All of any kernel's arguments, each as `set` takes it.
  template <class... Given>
    requires(sizeof...(Given) > 0)
  Arguments(detail::Untyped auto kernel, Given&&... given) : Arguments(kernel) {
    check_count(sizeof...(Given));
    size_t index = 0;
    (set(index++, given), ...);
  }

  /// Sets parameter `index` to a number or a struct of its type, a buffer, a view, a `Span`, an `MdSpan` or a `Param`;
  /// for `run` alone, a span may also be given a contiguous range on the host.
  template <class Given>
  Arguments& set(size_t index, Given&& value) {
    using T = std::remove_cvref_t<Given>;
    if constexpr (requires { std::span(value); }) {
      std::span range(value);
      using Element = typename decltype(range)::element_type;
      if (!std::is_trivially_copyable_v<T> || std::is_same_v<T, decltype(range)> || is_span(index))
        if constexpr (std::is_trivially_copyable_v<Element>)
          return set_elements(index, Span<Element>(range).region(), detail::elements_of<Element>());
    }
    if constexpr (std::is_base_of_v<AnyParam, T> && requires { value.get(); })
      return set(index, value.get()).set_at(offset_of(index, {}, {}), value);
    else if constexpr (std::is_base_of_v<AnyBuffer, T> && requires { typename T::value_type; })
      return set_elements(index, value.region(), detail::elements_of<typename T::value_type>());
    else if constexpr (Number<T>)
      return set_at(offset_of(index, sizeof(T), dtype_of<T>), value);
    else if constexpr (std::is_trivially_copyable_v<T>)
      return set_at(offset_of(index, sizeof(T), {}), value);
    else
      return set_at(offset_of(index, {}, {}), value);
  }
  /// The same for the parameter called `name`.
  template <class Given>
  Arguments& set(std::string_view name, Given&& value) {
    return set(index_of(name), value);
  }
  /// Binds parameter `index`, a span, to memory whose elements must be of its type.
  Arguments& set_elements(size_t index, const detail::Region& region, const detail::Elements& elements);

  /// Puts any such value at `offset` in the block, where reflection places a parameter or one of its members.
  template <class T>
  Arguments& set_at(size_t offset, const T& value) {
    put(offset, value);
    return *this;
  }
  /// Copies plain bytes to `offset`. Those that fall on a span are left out.
  Arguments& set_bytes(size_t offset, std::span<const std::byte> bytes);
  /// Binds the span at `offset` to as many elements as `buffer` holds.
  Arguments& set_buffer(size_t offset, const AnyBuffer& buffer) { return set_at(offset, buffer); }
  /// Declares a buffer that the kernel reaches by other means than a span, so that it is kept alive and ordered.
  Arguments& uses(const AnyBuffer& buffer, bool writes);

  /// The kernel that these are for.
  const detail::Decoded& decoded() const { return *kernel_; }
  const KernelInfo& info() const { return *info_; }
  /// The block so far, aligned as kernels expect.
  std::span<std::byte> block() { return {block_.data(), info_->block_bytes}; }
  std::span<const std::byte> block() const { return {block_.data(), info_->block_bytes}; }
  /// One binding for each of the kernel's spans, then those declared with `uses`.
  std::span<const detail::Binding> bindings() const {
    return many_.empty() ? std::span(few_.data(), few_count_) : std::span(many_);
  }
  /// Each `Param`, with its offset.
  const std::vector<std::pair<uint32_t, AnyParam>>& params() const { return params_; }

 private:
  template <class Arg, class Given>
  void set_as(size_t index, const Given& given) {
    using Value = std::conditional_t<std::is_same_v<Given, Param<Arg>>, Given, Arg>;
    const Value& value = given;
    put(info_->parameters.at(index).offset, value);
  }

  // Each gives the bytes that the value takes in the block.
  size_t put(size_t offset, const AnyBuffer& buffer) { return bind(offset, buffer.region(), 1); }
  template <class T>
  size_t put(size_t offset, const Buffer<T>& buffer) {
    return bind(offset, buffer.region(), sizeof(T));
  }
  template <class T>
  size_t put(size_t offset, const Span<T>& span) {
    return bind(offset, span.region(), sizeof(T));
  }
  template <class T, size_t Rank>
  size_t put(size_t offset, const MdSpan<T, Rank>& span) {
    size_t width = put(offset, span.elements);
    return width + put(offset + width, std::array{span.extents, span.strides});
  }
  template <class T, size_t Rank>
  size_t put(size_t offset, const View<T, Rank>& view) {
    return put(offset, MdSpan<T, Rank>(view));
  }
  template <class T>
  size_t put(size_t offset, const Param<T>& param) {
    attach(offset, param);
    return sizeof(T);
  }
  template <class T>
  size_t put(size_t offset, const T& value) {
    if constexpr (requires { T::treadle_size; }) {
      value.treadle_visit([&](size_t at, const auto& member) { this->put(offset + at, member); });
      return T::treadle_size;
    } else if constexpr (std::is_trivially_copyable_v<T>) {
      set_bytes(offset, std::as_bytes(std::span(&value, 1)));
      return sizeof(T);
    } else {  // an array that holds spans
      size_t width = 0;
      for (const auto& element : value) width += put(offset + width, element);
      return width;
    }
  }

  void check_count(size_t given) const;
  size_t index_of(std::string_view name) const;
  bool is_span(size_t index) const;
  /// Where a parameter lies, once it is known to have the `size` and `type` given.
  size_t offset_of(size_t index, std::optional<size_t> size, std::optional<DType> type) const;
  /// An `element_size` of 1 suits any span.
  size_t bind(size_t offset, const detail::Region& region, size_t element_size);
  void attach(size_t offset, const AnyParam& param);
  void add(detail::Binding binding);

  // The sizes are abi::block_alignment and abi::max_block_bytes; most kernels have few enough spans to need no heap.
  alignas(64) std::array<std::byte, 4096> block_;
  const detail::Decoded* kernel_;
  const KernelInfo* info_;
  std::array<detail::Binding, 8> few_;
  size_t few_count_ = 0;
  std::vector<detail::Binding> many_;
  std::vector<std::pair<uint32_t, AnyParam>> params_;
};

}  // namespace treadle
