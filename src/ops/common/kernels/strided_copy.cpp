// Copies between tensors with any strides, a thread to an element.
#include <array>

#include <treadle/kernel.hpp>

struct StridedCopy {
  uint32_t rank;
  std::array<uint32_t, 8> shape;
  std::array<int64_t, 8> from, to;
  int64_t from_origin, to_origin;
};

template <class Word>
TREADLE_KERNEL TREADLE_UNCHECKED void strided_copy(const StridedCopy& plan, std::span<const Word> from,
                                                   std::span<Word> to) {
  int64_t source = plan.from_origin, target = plan.to_origin;
  for (uint32_t axis = plan.rank, rest = treadle::thread_id().x; axis-- > 0; rest /= plan.shape[axis]) {
    source += rest % plan.shape[axis] * plan.from[axis];
    target += rest % plan.shape[axis] * plan.to[axis];
  }
  to[target] = from[source];
}

TREADLE_INSTANTIATE(treadle_copy_8, strided_copy<uint8_t>);
TREADLE_INSTANTIATE(treadle_copy_16, strided_copy<uint16_t>);
TREADLE_INSTANTIATE(treadle_copy_32, strided_copy<uint32_t>);
TREADLE_INSTANTIATE(treadle_copy_64, strided_copy<uint64_t>);
