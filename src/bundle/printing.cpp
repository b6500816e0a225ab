#include "bundle/printing.hpp"

#include <fmt/args.h>
#include <fmt/printf.h>

#include <algorithm>
#include <bit>

namespace treadle::bundle {
namespace {

bool takes_two_words(char operand) { return std::string_view("IUdp").contains(operand); }

template <class Context>
fmt::dynamic_format_arg_store<Context> values_of(const Print& print, std::span<const uint32_t> words) {
  fmt::dynamic_format_arg_store<Context> values;
  auto next = words.begin();
  for (char operand : print.operands) {
    uint64_t bits = *next++;
    if (takes_two_words(operand)) bits |= uint64_t{*next++} << 32;
    switch (operand) {
      case 'b': values.push_back(bits != 0); break;
      case 'c': values.push_back(static_cast<char>(bits)); break;
      case 'i': values.push_back(static_cast<int32_t>(bits)); break;
      case 'I': values.push_back(static_cast<int64_t>(bits)); break;
      case 'f': values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits))); break;
      case 'd': values.push_back(std::bit_cast<double>(bits)); break;
      case 's': values.push_back(print.texts.at(bits)); break;
      case 'p': values.push_back(reinterpret_cast<const void*>(bits)); break;
      default: values.push_back(bits);
    }
  }
  return values;
}

// A kernel's `long` has 64 bits, and on Windows "%ld" would keep only 32 of them.
std::string with_long_long(std::string format) {
  for (size_t at = format.find('%'); at != format.npos; at = format.find('%', at + 1)) {
    at = std::min(format.find_first_not_of("0123456789$#-+ .*", at + 1), format.size());
    if (format[at] == 'l' && format[at + 1] != 'l') format.insert(at, "l");
  }
  return format;
}

}  // namespace

size_t words_of(const Print& print) {
  return print.operands.size() + std::ranges::count_if(print.operands, takes_two_words);
}

std::string format(const Print& print, std::span<const uint32_t> words) {
  if (!print.is_printf) return fmt::vformat(print.format, values_of<fmt::format_context>(print, words));
  const std::string text = with_long_long(print.format);
  return fmt::vsprintf(fmt::string_view(text), fmt::printf_args(values_of<fmt::printf_context>(print, words)));
}

}  // namespace treadle::bundle
