// Copies matrices of 16-bit elements to rows that start at multiples of 16 bytes.
#include <treadle/gemm/matrix.hpp>

/// One thread for each eight elements of the result (x) of each matrix (y). Rows are padded with zeros.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_gemm_repack(std::span<const uint16_t> from, treadle::gemm::Layout layout,
                                                          std::span<uint16_t> to, uint32_t pieces_per_row) {
  const uint32_t index = treadle::thread_id().x, batch = treadle::thread_id().y;
  const treadle::gemm::Matrix<const uint16_t> matrix{from.data(), layout};
  auto* pieces = reinterpret_cast<treadle::vec<uint16_t, 8>*>(to.data());
  pieces[size_t{batch} * layout.rows * pieces_per_row + index] =
      matrix.load_elements<1, 8>({{batch, index / pieces_per_row, index % pieces_per_row * 8}})[0];
}
