#include <treadle/kernel.hpp>

TREADLE_KERNEL TREADLE_GROUP(4) void reverse(std::span<int> values) {
  const auto i = treadle::local_id().x;
  const int value = values[3 - i];
  treadle::barrier();
  values[i] = value;
}
