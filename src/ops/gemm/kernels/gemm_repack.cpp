// Copies matrices of 16-bit elements to rows that start at multiples of 16 bytes.
#include <treadle/gemm/matrix.hpp>

/// One thread for each eight elements of the result (x) of each matrix (y). Rows are padded with zeros.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_gemm_repack(std::span<const uint16_t> from, treadle::gemm::Layout layout,
                                                          std::span<uint16_t> to, uint32_t pieces_per_row) {
  const uint32_t index = treadle::thread_id().x, batch = treadle::thread_id().y;
  const treadle::gemm::Matrix<const uint16_t> matrix{from.data(), layout};
  auto* pieces = reinterpret_cast<treadle::vec<uint16_t, 8>*>(to.data());
  const uint32_t left = index % pieces_per_row * 8;
  const uint16_t* row = matrix.address({batch, index / pieces_per_row, 0});
  // No read is in a branch, at whose end NVIDIA's Vulkan driver would wait for it.
  pieces[size_t{batch} * layout.rows * pieces_per_row + index] = treadle::make_vec<uint16_t, 8>([&](uint32_t j) {
    return static_cast<uint16_t>(row[std::min(left + j, layout.columns - 1)] & -uint32_t{left + j < layout.columns});
  });
}
