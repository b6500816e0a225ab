// The buffers that a program starts with.
#pragma once

#include <cstring>
#include <random>
#include <vector>

#include "differential/record.hpp"

namespace differential {

/// `count` elements of random bytes, among which small numbers and extremes are common.
template <class T>
std::vector<T> random_elements(size_t count, std::mt19937& random) {
  constexpr uint32_t extremes[] = {0, 1, 0x7f, 0x80, 0xffff, 0x7fffffff, 0x80000000, 0xffffffff};
  std::vector<uint32_t> words((count * sizeof(T) + 3) / 4);
  for (uint32_t& word : words) word = random() % 4 == 0 ? extremes[random() % std::size(extremes)] : random();
  std::vector<T> elements(count);
  std::memcpy(elements.data(), words.data(), count * sizeof(T));
  return elements;
}

/// Every buffer of a program, in the same random state each time.
struct Memory {
  static constexpr size_t count = size_t{thread_count} * cell_count;
  std::mt19937 random{1};
  std::vector<uint32_t> input = random_elements<uint32_t>(input_count, random);
  std::vector<uint32_t> a = random_elements<uint32_t>(count, random), b = random_elements<uint32_t>(count, random);
  std::vector<uint8_t> bytes = random_elements<uint8_t>(count, random);
  std::vector<int16_t> halves = random_elements<int16_t>(count, random);
  std::vector<uint64_t> wide = random_elements<uint64_t>(count, random);
  std::vector<Record> records = random_elements<Record>(count, random);
  std::vector<float> reals = std::vector<float>(count);
  std::vector<uint32_t> columns = random_elements<uint32_t>(count, random);
  std::vector<uint8_t> byte_columns = random_elements<uint8_t>(count, random);

  void call(auto function) { function(input, a, b, bytes, halves, wide, records, reals, columns, byte_columns); }
};

}  // namespace differential
