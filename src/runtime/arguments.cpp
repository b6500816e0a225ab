#include <treadle/arguments.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include <treadle/error.hpp>

#include "bundle/abi.hpp"
#include "runtime/blocks.hpp"
#include "runtime/decoded.hpp"

namespace treadle {
namespace {

/// Throws unless `size` bytes at `offset` lie among the kernel's parameters.
void check_place(const KernelInfo& info, size_t offset, size_t size) {
  if (offset < sizeof(abi::Header) || offset > info.block_bytes || size > info.block_bytes - offset)
    throw ShapeError(info.name, fmt::format("the value at offset {}", offset), "lies outside the parameters");
}

using detail::width_of;

/// The first span that ends after `offset`.
auto span_after(const KernelInfo& info, size_t offset) {
  return std::ranges::partition_point(info.buffers,
                                      [&](const BufferInfo& span) { return span.offset + width_of(span) <= offset; });
}

/// Whether a parameter may as well be an address as a number, as in a cubin.
bool is_word_or_buffer(const TypeInfo& parameter) {
  return parameter.untyped && parameter.kind == TypeInfo::Kind::span && parameter.members[0].size == 1;
}

bool is_word_or_buffer_at(const KernelInfo& info, size_t offset) {
  auto parameter = std::ranges::find(info.parameters, offset, &TypeInfo::offset);
  return parameter != info.parameters.end() && is_word_or_buffer(*parameter);
}

std::string usage(const KernelInfo& info) {
  std::string names;
  for (const TypeInfo& parameter : info.parameters) names += (names.empty() ? "" : ", ") + parameter.name;
  return "the kernel takes " + (names.empty() ? "none" : names);
}

}  // namespace

AnyParam::AnyParam(std::span<const std::byte> value)
    : cell_(std::make_shared<detail::Cell>(detail::Cell{{value.begin(), value.end()}})) {}

void AnyParam::store(const void* value) const {
  std::lock_guard lock(detail::Cell::mutex);
  std::memcpy(cell_->bytes.data(), value, cell_->bytes.size());
}

void AnyParam::load(void* value) const {
  std::lock_guard lock(detail::Cell::mutex);
  std::memcpy(value, cell_->bytes.data(), cell_->bytes.size());
}

Arguments::Arguments(AnyKernel kernel) : kernel_(&kernel.decoded()), info_(&kernel_->info) {
  static_assert(sizeof block_ == abi::max_block_bytes && alignof(Arguments) == abi::block_alignment);
  if (info_->block_bytes > sizeof block_)
    throw Unsupported("kernel " + info_->name, "bytes of arguments", std::to_string(info_->block_bytes),
                      std::to_string(sizeof block_));
  std::memset(block_.data(), 0, info_->block_bytes);
  for (const BufferInfo& span : info_->buffers) add({{}, &span, span.writes});
}

void Arguments::add(detail::Binding binding) {
  if (few_count_ < few_.size()) {
    few_[few_count_++] = std::move(binding);
    return;
  }
  if (many_.empty()) many_.assign(std::make_move_iterator(few_.begin()), std::make_move_iterator(few_.end()));
  many_.push_back(std::move(binding));
}

void Arguments::check_count(size_t given) const {
  if (given != info_->parameters.size())
    throw ShapeError(info_->name, "the call", fmt::format("has {} arguments: {}", given, usage(*info_)));
}

size_t Arguments::index_of(std::string_view name) const {
  auto found = std::ranges::find(info_->parameters, name, &TypeInfo::name);
  if (found == info_->parameters.end())
    throw ShapeError(info_->name, std::string(name), "does not exist: " + usage(*info_));
  return found - info_->parameters.begin();
}

bool Arguments::is_span(size_t index) const {
  return index < info_->parameters.size() && info_->parameters[index].kind == TypeInfo::Kind::span;
}

Arguments& Arguments::set_elements(size_t index, const detail::Region& region, const detail::Elements& elements) {
  size_t offset = offset_of(index, {}, {});
  const TypeInfo& parameter = info_->parameters[index];
  if (!is_span(index))
    throw ShapeError(info_->name, parameter.name, fmt::format("is {}, and was given a buffer", parameter.spelling));
  const TypeInfo& element = parameter.members[0];
  if (elements.is_const && span_after(*info_, offset)->writes)
    throw ShapeError(info_->name, parameter.name, "is written, and was given const elements");
  if (!parameter.untyped && elements.size == element.size && elements.size != 1 && elements.type &&
      element.kind == TypeInfo::Kind::scalar && element.dtype != *elements.type)
    throw ShapeError(
        info_->name, parameter.name,
        fmt::format("has elements of {}, and was given ones of {}", name_of(element.dtype), name_of(*elements.type)));
  bind(offset, region, parameter.untyped ? 1 : elements.size);
  return *this;
}

size_t Arguments::offset_of(size_t index, std::optional<size_t> size, std::optional<DType> type) const {
  if (index >= info_->parameters.size())
    throw ShapeError(info_->name, fmt::format("argument {}", index),
                     fmt::format("does not exist: the kernel has {}", info_->parameters.size()));
  const TypeInfo& parameter = info_->parameters[index];
  if (is_word_or_buffer(parameter) && size == sizeof(uint64_t)) return parameter.offset;
  if ((size && *size != parameter.size) ||
      (type && !parameter.untyped && (parameter.kind != TypeInfo::Kind::scalar || parameter.dtype != *type)))
    throw ShapeError(info_->name, parameter.name,
                     fmt::format("is {}, and was given {}", parameter.spelling,
                                 type ? std::string(name_of(*type)) : fmt::format("a value of {} bytes", *size)));
  return parameter.offset;
}

Arguments& Arguments::set_bytes(size_t offset, std::span<const std::byte> bytes) {
  check_place(*info_, offset, bytes.size());
  size_t at = offset, end = offset + bytes.size();
  if (bytes.size() == sizeof(uint64_t) && is_word_or_buffer_at(*info_, offset)) {
    std::memcpy(block_.data() + offset, bytes.data(), bytes.size());
    return *this;
  }
  // Only `bind` may write an address.
  for (auto span = span_after(*info_, offset); at < end; ++span) {
    size_t stop = span == info_->buffers.end() ? end : std::clamp<size_t>(span->offset, at, end);
    std::memcpy(block_.data() + at, bytes.data() + (at - offset), stop - at);
    if (stop == end) break;
    at = span->offset + width_of(*span);
  }
  std::erase_if(params_, [&](const auto& param) { return offset <= param.first && param.first < end; });
  return *this;
}

size_t Arguments::bind(size_t offset, const detail::Region& region, size_t element_size) {
  auto span = span_after(*info_, offset);
  if (span == info_->buffers.end() || span->offset != offset)
    throw ShapeError(info_->name, fmt::format("the value at offset {}", offset),
                     "is not a span, and was given a buffer");
  if (element_size != 1 && element_size != span->element_size)
    throw ShapeError(
        info_->name, span->name,
        fmt::format("has elements of {} bytes, and was given ones of {}", span->element_size, element_size));
  abi::Span value{region.address, region.bytes / span->element_size};
  if (value.count * span->element_size != region.bytes)
    throw ShapeError(info_->name, span->name,
                     fmt::format("has elements of {} bytes, and was given {} bytes", span->element_size, region.bytes));
  if (value.count != 0 && (region.address & (span->element_alignment - 1)) != 0)
    throw ShapeError(info_->name, span->name, fmt::format("is not aligned to {} bytes", span->element_alignment));
  std::memcpy(block_.data() + offset, &value, width_of(*span));
  (many_.empty() ? few_.data() : many_.data())[span - info_->buffers.begin()].region = region;
  return width_of(*span);
}

void Arguments::attach(size_t offset, const AnyParam& param) {
  size_t size = param.cell()->bytes.size();
  check_place(*info_, offset, size);
  if (auto span = span_after(*info_, offset); span != info_->buffers.end() && span->offset < offset + size)
    throw ShapeError(info_->name, span->name, "is a span, and was given a Param");
  params_.emplace_back(offset, param);
}

Arguments& Arguments::uses(const AnyBuffer& buffer, bool writes) {
  add({buffer.region(), nullptr, writes});
  return *this;
}

}  // namespace treadle
