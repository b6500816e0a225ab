#include "bundle/record.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <stdexcept>

#include <treadle/dtype.hpp>

#include "bundle/abi.hpp"
#include "bundle/relative.hpp"

using Json = nlohmann::json;

namespace treadle {
namespace {

constexpr std::string_view kind_names[] = {"scalar", "array", "record", "span", "mdspan"};
constexpr std::string_view slot_names[] = {"storage", "uniform", "push_constant"};
constexpr std::string_view site_names[] = {"bounds", "assertion", "read", "write"};

template <class Enum>
Enum enum_named(std::span<const std::string_view> names, const Json& json) {
  auto name = json.get<std::string>();
  auto found = std::ranges::find(names, name);
  if (found == names.end()) throw std::runtime_error("it names '" + name + "', which this version does not know");
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define TREADLE_STORE_BY_NAME(Enum, names)                                           \
  void to_json(Json& json, Enum value) { json = names[static_cast<size_t>(value)]; } \
  void from_json(const Json& json, Enum& value) { value = enum_named<Enum>(names, json); }
// NOLINTEND(bugprone-macro-parentheses)

TREADLE_STORE_BY_NAME(Feature, feature_names)
TREADLE_STORE_BY_NAME(DType, dtype_names)
TREADLE_STORE_BY_NAME(TypeInfo::Kind, kind_names)
TREADLE_STORE_BY_NAME(Slot::Kind, slot_names)

// A field that a record lacks keeps its default, so adding one needs no new format version.
#define TREADLE_STORE NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT

TREADLE_STORE(SourceLine, file, line)
TREADLE_STORE(TypeInfo, kind, dtype, name, spelling, offset, size, alignment, count, members, untyped)
TREADLE_STORE(BufferInfo, name, offset, element_size, element_alignment, fixed_count, reads, writes)
TREADLE_STORE(Slot, parameter, kind, set, binding)
TREADLE_STORE(ConstantInfo, name, id, dtype, value)
TREADLE_STORE(KernelInfo, name, where, parameters, buffers, block_bytes, group_size, whole_groups, group_guessed,
              order_dependent, width_dependent, shared_sizes, slots, constants)

namespace bundle {

TREADLE_STORE(Requirement, feature, where)
TREADLE_STORE_BY_NAME(Site::Kind, site_names)
TREADLE_STORE(Site, name, element_size, where, kind, bytes, atomic)
TREADLE_STORE(Print, format, is_printf, operands, texts)
TREADLE_STORE(Image, backend, profile, requirements, code, entry, shared_bytes, scratch_bytes, group_cost,
              uses_subgroups, sites, bindings, native, prints, debug, stack_bytes)
TREADLE_STORE(Kernel, info, images, unmet)
TREADLE_STORE(Reply, bundle, messages, unsupported, dependencies, request, state, header)

namespace {

std::string to_cbor(const Json& json) {
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

void expect(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string(what) + " is impossible");
}

// The library's reader recurses as deep as a record nests, and would cast any float to an integer. So a record may hold
// only what `to_cbor` writes: each item's first byte has three bits of kind, and five of a number or of its length.
Json from_cbor(std::string_view record) {
  enum : uint8_t { blob = 2, text = 3, list = 4, map = 5, tag = 6, no = 0xf4, null = 0xf6 };
  constexpr size_t max_depth = 1024;  // two levels for each of a type's
  size_t at = 0;
  const auto next = [&] { return expect(at < record.size(), "a record's end"), static_cast<uint8_t>(record[at++]); };
  for (std::vector<uint64_t> left{1}; !left.empty();) {
    if (left.back()-- == 0) {
      left.pop_back();
      continue;
    }
    const uint8_t head = next(), kind = head >> 5, small = head & 31;
    expect(kind < tag ? small < 28 : head >= no && head <= null, "an item of a record");
    uint64_t number = small < 24 ? small : 0;
    for (int bytes = small < 24 ? 0 : 1 << (small - 24); bytes > 0; --bytes) number = number << 8 | next();
    if (kind < blob || kind > map) continue;
    expect(number <= record.size() - at && left.size() < max_depth, "an item's size");
    kind <= text ? void(at += number) : left.push_back(kind == list ? number : 2 * number);
  }
  return Json::from_cbor(record);
}

void check(const TypeInfo& type, uint64_t room) {
  using enum TypeInfo::Kind;
  expect(uint64_t{type.offset} + type.size <= room && type.size > 0, "a type's layout");
  if (type.kind == scalar) return expect(size_of(type.dtype) <= type.size && type.members.empty(), "a number's size");
  expect(type.kind == record || type.members.size() == 1, "a type's element");
  if (type.kind == array)
    expect(type.members[0].offset + uint64_t{type.count} * type.members[0].size <= type.size, "an array's length");
  if (type.kind == span || type.kind == mdspan)
    expect(sizeof(abi::Span::address) <= type.size && !holds_spans(type.members[0]), "a span's layout");
  if (type.kind == mdspan) expect(sizeof(abi::Span) * (uint64_t{1} + type.count) <= type.size, "an mdspan's rank");
  for (const TypeInfo& member : type.members) check(member, type.kind == record ? type.size : UINT32_MAX);
}

// The runtime indexes and divides by these without looking.
void check(const Kernel& kernel) {
  const KernelInfo& info = kernel.info;
  expect(info.block_bytes >= sizeof(abi::Header) && info.block_bytes <= abi::max_block_bytes, "the arguments' size");
  for (const TypeInfo& parameter : info.parameters) check(parameter, info.block_bytes);
  for (const BufferInfo& buffer : info.buffers)
    expect(buffer.offset + (buffer.fixed_count ? sizeof(uint64_t) : sizeof(abi::Span)) <= info.block_bytes &&
               buffer.element_size && buffer.element_alignment,
           "a buffer's layout");
  for (uint32_t size : info.group_size) expect(size > 0, "the group's size");
  for (uint32_t offset : info.shared_sizes) expect(offset + sizeof(uint32_t) <= info.block_bytes, "a size's place");
  for (const Slot& slot : info.slots) expect(slot.parameter < info.parameters.size(), "a binding");
  for (const Image& image : kernel.images)
    for (uint32_t offset : image.bindings) expect(offset + sizeof(uint64_t) <= info.block_bytes, "a binding");
}

}  // namespace

std::string encode(Kernel kernel) {
  for (Image& image : kernel.images)
    if (image.backend != Feature::cpu) image.code = make_relative(image.code);
  return to_cbor(kernel);
}

std::string encode(const std::vector<std::string>& names) { return to_cbor(names); }

std::string encode(const Reply& reply) { return to_cbor(reply); }

Reply decode_reply(std::string_view record) { return from_cbor(record); }

Kernel decode_kernel(std::string_view record) {
  auto kernel = from_cbor(record).get<Kernel>();
  check(kernel);
  for (Image& image : kernel.images)
    if (image.backend != Feature::cpu) image.code = make_absolute(image.code);
  return kernel;
}

std::vector<std::string> decode_names(std::string_view record) { return from_cbor(record); }

std::string describe(const Kernel& kernel) {
  Json json = kernel.info;
  json["images"] = kernel.images;
  for (Json& image : json["images"]) image["code"] = image["code"].get_ref<std::string&>().size();
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

std::string json_string(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace bundle
}  // namespace treadle
