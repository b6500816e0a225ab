#include "bundle/relative.hpp"

#include <array>
#include <bitset>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <map>
#include <stdexcept>

namespace treadle::bundle {
namespace {

constexpr std::string_view spirv_magic = "\x03\x02\x23\x07";

// The first byte of the result.
constexpr char holds_words = 'w', holds_text = 't';

// Smaller numbers are mostly types and widths, which should stay as they are; larger ones are opcodes and constants.
constexpr uint32_t least_number = 33, number_limit = 1 << 16;

// A code below `2 * reach` is a number that near the newest. The others are followed by a count.
constexpr uint32_t reach = 40, is_new = 2 * reach, is_literal = is_new + 1;

// In text, codes are the bytes that ASCII leaves free.
constexpr uint8_t first_code = 0x80;

void put_count(std::string& bytes, uint64_t count) {
  for (; count >= 0x80; count >>= 7) bytes += static_cast<char>(count | 0x80);
  bytes += static_cast<char>(count);
}

uint64_t take_count(std::string_view& bytes) {
  uint64_t count = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    count |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return count;
  }
  throw std::runtime_error("its code is cut short");
}

/// The numbers of one kind of name, such as PTX's `%rd`.
class Series {
 public:
  /// Appends `number` with its code raised by `base`, unless it is better left as it is.
  bool put(std::string& bytes, uint32_t number, uint8_t base) {
    if (number < least_number || number >= number_limit) return false;
    const uint32_t distance = number - newest_;
    if (!seen_[number]) {
      seen_[number] = true;
      newest_ = number;
      bytes += static_cast<char>(base + is_new);
      put_count(bytes, distance % number_limit);
      return true;
    }
    if (distance + reach >= 2 * reach) return false;
    bytes += static_cast<char>(base + distance + reach);
    return true;
  }

 private:
  uint32_t newest_ = 0;
  std::bitset<number_limit> seen_;
};

uint32_t take_number(std::string_view& bytes, uint32_t code, uint32_t& newest) {
  return code == is_new ? newest = (newest + take_count(bytes)) % number_limit : newest + code - reach;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_number(char before) { return before == '_' || (before >= 'a' && before <= 'z'); }

void relate_words(std::string_view code, std::string& bytes) {
  Series ids;
  for (size_t at = 0; at < code.size(); at += sizeof(uint32_t)) {
    uint32_t word = 0;
    std::memcpy(&word, &code[at], sizeof word);
    if (!ids.put(bytes, word, 0)) put_count(bytes, uint64_t{word} + is_literal);
  }
}

void relate_text(std::string_view code, std::string& bytes) {
  std::map<char, Series> names;
  for (size_t at = 0; at < code.size();) {
    if (at != 0 && is_digit(code[at]) && code[at] != '0' && starts_number(code[at - 1])) {
      uint32_t number = 0;
      const char* end = std::from_chars(&code[at], code.data() + code.size(), number).ptr;
      if (names[code[at - 1]].put(bytes, number, first_code)) {
        at = end - code.data();
        continue;
      }
    }
    if (static_cast<uint8_t>(code[at]) >= first_code) bytes += static_cast<char>(first_code + is_literal);
    bytes += code[at++];
  }
}

void restore_words(std::string_view bytes, std::string& code) {
  for (uint32_t newest = 0; !bytes.empty();) {
    const uint64_t count = take_count(bytes);
    const auto word =
        static_cast<uint32_t>(count < is_literal ? take_number(bytes, count, newest) : count - is_literal);
    code.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
}

void restore_text(std::string_view bytes, std::string& code) {
  std::array<uint32_t, 256> newest{};
  while (!bytes.empty()) {
    size_t plain = 0;
    while (plain < bytes.size() && static_cast<uint8_t>(bytes[plain]) < first_code) ++plain;
    code += bytes.substr(0, plain);
    if (plain == bytes.size()) return;
    const uint32_t mark = static_cast<uint8_t>(bytes[plain]) - first_code;
    bytes.remove_prefix(plain + 1);
    if (mark == is_literal) {
      code += bytes.at(0);
      bytes.remove_prefix(1);
    } else {
      code += std::to_string(take_number(bytes, mark, newest[static_cast<uint8_t>(code.at(code.size() - 1))]));
    }
  }
}

}  // namespace

std::string make_relative(std::string_view code) {
  const bool words = code.starts_with(spirv_magic) && code.size() % sizeof(uint32_t) == 0;
  std::string bytes(1, words ? holds_words : holds_text);
  words ? relate_words(code, bytes) : relate_text(code, bytes);
  return bytes;
}

std::string make_absolute(std::string_view relative) {
  std::string code;
  code.reserve(2 * relative.size());
  relative.at(0) == holds_words ? restore_words(relative.substr(1), code) : restore_text(relative.substr(1), code);
  return code;
}

}  // namespace treadle::bundle
