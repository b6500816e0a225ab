#include "bundle/wgsl.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>

#include <treadle/error.hpp>

namespace treadle::bundle::wgsl {
namespace {

constexpr std::string_view prefix = "buffer", divider = "\n// Bindings\n";

// More than ten digits and the longest of WGSL's atomic functions.
constexpr size_t longest_accessor = 64;

bool is_atomic(std::string_view operation) { return operation.starts_with("atomic"); }
bool only_reads(std::string_view operation) { return operation.starts_with("load") || operation == "atomicLoad"; }
uint32_t words_of(std::string_view operation) { return is_atomic(operation) ? 1 : operation.back() - '0'; }
bool is_operation(std::string_view text) {
  constexpr std::string_view transfers[] = {"load1", "load2", "load3", "load4", "store1", "store2", "store3", "store4"};
  return is_atomic(text) || std::ranges::contains(transfers, text);
}
std::string type_of(uint32_t words) { return words == 1 ? "u32" : fmt::format("vec{}u", words); }

/// An array whose elements suit everything that is done to it.
class Binding {
 public:
  void add(const Shader::Buffer& buffer) {
    ++buffers_;
    writes_ |= buffer.writes;
    for (const std::string& operation : buffer.operations) {
      has_atomics_ |= is_atomic(operation);
      widest_ = std::max(widest_, words_of(operation));
      // A store to one component of a vector may rewrite the others.
      if (!only_reads(operation)) narrowest_store_ = std::min(narrowest_store_, words_of(operation));
    }
  }

  bool is_aliased() const { return writes_ && buffers_ > 1; }

  std::string declare(const std::string& array) const {
    return fmt::format("var<storage, {}> {}: array<{}>;\n", writes_ ? "read_write" : "read", array,
                       holds_atomics() ? "atomic<u32>" : type_of(element_words()));
  }

  std::string define(const std::string& name, std::string_view operation, const std::string& array) const {
    if (operation == swap) return define_swap(name, array) + "\n";
    const std::string type = type_of(words_of(operation));
    const bool loads = only_reads(operation);
    const bool stores = operation.starts_with("store") || operation == "atomicStore";
    const std::string body = is_atomic(operation) && holds_atomics()
                                 ? fmt::format("{}(&{}[i]{})", operation, array, loads ? "" : ", x")
                                 : transfer(array, words_of(operation), loads);
    return fmt::format("fn {}(i: u32{}){} {{ {}{}; }}\n", name, loads ? "" : ", x: " + type,
                       stores ? "" : " -> " + type, stores ? "" : "return ", body);
  }

 private:
  // Atomic words must be writable, and what nothing writes needs none.
  bool holds_atomics() const { return has_atomics_ && writes_; }
  uint32_t element_words() const { return holds_atomics() ? 1 : std::min(widest_, narrowest_store_); }

  std::string transfer(const std::string& array, uint32_t words, bool loads) const {
    const uint32_t element = element_words();
    std::vector<std::string> parts;
    for (uint32_t first = 0; first < words; first += words < element ? 1 : element) {
      const std::string word = fmt::format("(i * {}u + {}u)", words, first);
      const std::string place = words == element ? array + "[i]"
                                : words > element
                                    ? fmt::format("{}[i * {}u + {}u]", array, words / element, first / element)
                                    : fmt::format("{0}[{1} / {2}u][{1} % {2}u]", array, word, element);
      const std::string value = words == element ? "x" : "x." + std::string("xyzw").substr(first, element);
      if (holds_atomics())
        parts.push_back(loads ? fmt::format("atomicLoad(&{})", place)
                              : fmt::format("atomicStore(&{}, {})", place, value));
      else
        parts.push_back(loads ? place : fmt::format("{} = {}", place, value));
    }
    if (loads && parts.size() > 1) return fmt::format("{}({})", type_of(words), fmt::join(parts, ", "));
    return fmt::format("{}", fmt::join(parts, "; "));
  }

  uint32_t buffers_ = 0, widest_ = 1, narrowest_store_ = 4;
  bool writes_ = false, has_atomics_ = false;
};

}  // namespace

std::string accessor(uint32_t address_offset, std::string_view operation) {
  return fmt::format("{}{}_{}", prefix, address_offset, operation);
}

std::string define_swap(std::string_view name, std::string_view array) {
  return fmt::format(R"(fn {}(i: u32, expected: u32, wanted: u32) -> u32 {{
  var found = expected;
  loop {{
    let result = atomicCompareExchangeWeak(&{}[i], expected, wanted);
    found = result.old_value;
    if (result.exchanged || found != expected) {{ break; }}
  }}
  return found;
}})",
                     name, array);
}

Shader::Shader(std::string_view code) : kernel_(code.substr(0, code.rfind(divider))) {
  std::map<uint32_t, Buffer> found;
  for (size_t at = 0; (at = kernel_.find(prefix, at)) != std::string_view::npos;) {
    at += prefix.size();
    const std::string_view name = kernel_.substr(at, kernel_.substr(at, longest_accessor).find('('));
    uint32_t offset = 0;
    const auto [end, error] = std::from_chars(name.begin(), name.end(), offset);
    if (error != std::errc{}) continue;
    const std::string_view operation = name.substr(std::min<size_t>(end - name.begin() + 1, name.size()));
    if (!is_operation(operation)) throw CompileError("the WGSL of a bundle is damaged; compile it again");
    found.try_emplace(offset, Buffer{offset}).first->second.operations.emplace(operation);
  }
  for (auto& [offset, buffer] : found) {
    buffer.writes = !std::ranges::all_of(buffer.operations, only_reads);
    buffers_.push_back(std::move(buffer));
  }
}

std::string Shader::link(std::span<const uint32_t> bindings) const {
  const auto number_of = [&](size_t index) { return first_binding + (bindings.empty() ? index : bindings[index]); };
  const auto array_of = [](size_t number) { return fmt::format("binding{}", number); };
  std::map<size_t, Binding> shared;
  for (size_t index = 0; index < buffers_.size(); ++index) shared[number_of(index)].add(buffers_[index]);

  std::string text = fmt::format("{}{}const {} = {};\n", kernel_, divider, aliased,
                                 std::ranges::any_of(shared, [](auto& entry) { return entry.second.is_aliased(); }));
  for (const auto& [number, binding] : shared)
    text += fmt::format("@group(0) @binding({}) {}", number, binding.declare(array_of(number)));
  for (size_t index = 0; index < buffers_.size(); ++index)
    for (const std::string& operation : buffers_[index].operations)
      text += shared[number_of(index)].define(accessor(buffers_[index].address_offset, operation), operation,
                                              array_of(number_of(index)));
  return text;
}

}  // namespace treadle::bundle::wgsl
