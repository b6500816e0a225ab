#include "backends/vulkan/reconverge.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace treadle::detail::vulkan {

void ask_to_reconverge(std::vector<uint32_t>& words) {
  constexpr uint32_t op_extension = 10, op_entry_point = 15, op_execution_mode = 16, op_capability = 17;
  constexpr uint32_t maximally_reconverges = 6023, header_words = 5;
  constexpr std::array<char, 32> name{"SPV_KHR_maximal_reconvergence"};
  constexpr auto name_words = std::bit_cast<std::array<uint32_t, 8>>(name);

  // Extensions follow the capabilities, and execution modes the entry point.
  size_t after_capabilities = header_words;
  for (size_t at = header_words; at + 2 < words.size();) {
    const uint32_t opcode = words[at] & 0xffff;
    const size_t next = std::min(at + std::max(words[at] >> 16, 1U), words.size());
    if (opcode == op_capability) after_capabilities = next;
    if (opcode == op_entry_point) {
      words.insert(words.begin() + next, {3 << 16 | op_execution_mode, words[at + 2], maximally_reconverges});
      words.insert(words.insert_range(words.begin() + after_capabilities, name_words),
                   (1 + name_words.size()) << 16 | op_extension);
      return;
    }
    at = next;
  }
}

}  // namespace treadle::detail::vulkan
