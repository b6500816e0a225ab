// Products with quantised weights on Hopper. The warpgroup that feeds the tensor cores decodes each slice on its way.
#include <treadle/gemm/wgmma.hpp>

#include "codes.hpp"

namespace treadle::gemm {

/// Two f16 in a word.
using Halves = uint32_t;

/// Codes `2 * pair` and `2 * pair + 1` of a word, without their bias. Each is left where it lies and given the exponent
/// that makes its lowest bit worth one: that of 1024, or four bits higher that of 64.
template <uint32_t Bits>
Halves two_codes(uint32_t word, uint32_t pair) {
  using native::in, native::out;
  Halves raised = 0, codes = 0;
  if constexpr (Bits == 8)
    native::emit<"prmt.b32 $0, $1, 0x64, $2;">(out(raised), in(word), in(0x4140 + 0x202 * pair));
  else
    native::emit<"prmt.b32 $0, $1, 0, $2; lop3.b32 $0, $0, 0x00f0000f, 0x54006400, 0xea;">(out(raised), in(word),
                                                                                           in(0x101 * pair));
  native::emit<"sub.f16x2 $0, $1, $2;">(out(codes), in(raised), in(Bits == 8 ? 0x64806480U : 0x54806408U));
  return codes;
}

/// Both codes times one of two `scales`, rounded once to `T`.
template <class T>
uint32_t scaled(Halves codes, Halves scales, uint32_t which) {
  if constexpr (std::same_as<T, bf16>) {
    const auto both = std::bit_cast<vec<f16, 2>>(codes);
    const float scale = f16::from_bits(scales >> 16 * which);
    return sm80::pack<T>(float{both.x} * scale, float{both.y} * scale);
  }
  Halves scale = 0;
  native::emit<"prmt.b32 $0, $1, 0, $2;">(native::out(scale), native::in(scales), native::in(0x1010 + 0x2222 * which));
  native::emit<"mul.f16x2 $0, $0, $1;">(native::inout(codes), native::in(scale));
  return codes;
}

/// One thread's part in the slices of a tile. Of each 64 columns it takes one piece of one panel, which it copies to
/// the place of the four rows that it will become.
template <class T, uint32_t Bits>
class CodeSlices {
 public:
  /// The products of a batch are stretches of K.
  CodeSlices(const Plan& plan, const std::byte* words, const f16* scales, Position corner, uint32_t width)
      : plan_(plan), column_(corner.column + thread_ / across * gpu_panel), width_(width) {
    const size_t first =
        (size_t{column_ / gpu_panel} * plan.rhs.stride + plan.windows.first_k + corner.batch * plan.windows.batch_k) /
            thin_piece +
        thread_ % across;
    words_ = Piece::words_at(words, first), scales_ = Piece::scales_at(scales, first);
  }

  /// What lies past an edge becomes zeros.
  void fetch(uint32_t k, sm80::SharedAddress panels) const {
    const bool inside = k + thread_ % across * thin_piece < plan_.k;
    const bool looks_ahead = k + ahead < plan_.k;
    const uint32_t* words = Piece::words_at(reinterpret_cast<const std::byte*>(words_), k / thin_piece);
    const f16* scales = Piece::scales_at(scales_, k / thin_piece);
#pragma unroll
    for (uint32_t box = 0; box < boxes; ++box, panels += sm80::panel_bytes) {
      if (box * sm80::panel_side >= width_) break;
      const bool wanted = inside && column_ + box * sm80::panel_side < plan_.n;
      ops::unrolled<Piece::count>(
          [&](uint32_t i) { sm80::copy_async(panels + place(i), words + i * gpu_panel, wanted ? 16 : 0); });
      native::emit<"cp.async.ca.shared.global [$0], [$1], 8, $2;">(native::in(panels + place(2)), native::in(scales),
                                                                   native::in(wanted ? 8U : 0));
      if (wanted && looks_ahead) Piece::prefetch(reinterpret_cast<const std::byte*>(words), scales, ahead / thin_piece);
      words += plan_.rhs.stride * sm80::panel_side / Piece::per_word;
      scales += plan_.rhs.stride * sm80::panel_side / block_weights;
    }
  }

  /// Each 64 columns are read while those before are decoded. A read past the tile meets other workgroup memory.
  void decode(sm80::SharedAddress panels) const {
    Fetched next = read(panels);
#pragma unroll
    for (uint32_t box = 0; box < boxes; ++box, panels += sm80::panel_bytes) {
      if (box * sm80::panel_side >= width_) break;
      const Fetched own = next;
      if (box + 1 < boxes) next = read(panels + sm80::panel_bytes);
      ops::unrolled<gpu_panel>([&](uint32_t j) {
        sm80::Fragment row;
        ops::unrolled<4>([&](uint32_t i) {
          constexpr uint32_t pairs = Piece::per_word / 2;
          row[i] = scaled<T>(two_codes<Bits>(own.words[i / pairs][j], i % pairs), own.scales[j / 2], j % 2);
        });
        native::emit<"st.shared.v4.b32 [$0], {$1};">(native::in(panels + place(j)), native::in(row));
      });
    }
  }

 private:
  using Piece = CodePiece<Bits>;
  /// Eight slices take some 2 µs, which is more than memory's latency.
  static constexpr uint32_t across = sm80::panel_side / thin_piece, ahead = 8 * sm80::panel_side;
  /// The widest tile has four times 64 columns.
  static constexpr uint32_t boxes = 4;

  struct Fetched {
    std::array<sm80::Fragment, Piece::count> words;
    std::array<Halves, 2> scales;
  };

  Fetched read(sm80::SharedAddress panel) const {
    Fetched own;
    ops::unrolled<Piece::count>([&](uint32_t i) {
      native::emit<"ld.shared.v4.b32 {$0}, [$1];">(native::out(own.words[i]), native::in(panel + place(i)));
    });
    native::emit<"ld.shared.v2.b32 {$0}, [$1];">(native::out(own.scales), native::in(panel + place(2)));
    return own;
  }

  uint32_t place(uint32_t row) const { return sm80::swizzled(thread_ / across * gpu_panel + row, thread_ % across); }

  const Plan& plan_;
  const uint32_t thread_ = local_id().x % sm90::warpgroup_size, column_, width_;
  const uint32_t* words_;
  const f16* scales_;
};

/// The `Decoder` of weights in panels.
template <class T, uint32_t Bits>
struct CodeLoader {
  const Plan& plan;
  const std::byte* words;
  const f16* scales;

  CodeSlices<T, Bits> slices(Position corner, uint32_t width) const { return {plan, words, scales, corner, width}; }
};

/// As `multiply`, with the words of panels for its right operand.
template <class In, class Out, uint32_t Bits>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(Wgmma::threads)
    TREADLE_RESIDENT(1) void multiply_codes(const Plan& plan, std::span<const In>, std::span<const std::byte> words,
                                            std::span<Out> product, std::span<const Out> bias,
                                            std::span<const Out> residual, Activation activation,
                                            std::span<const f16> scales) {
  target::require(Feature::sm_90a);
  Wgmma::run_with<In>(plan, BoxLoader{plan.lhs_map, plan.lhs, plan.lhs_box},
                      CodeLoader<In, Bits>{plan, words.data(), scales.data()},
                      epilogue_of(plan, product, bias, residual, activation));
}

template <class In, class Out>
inline constexpr std::array decoding_kernels{&multiply_codes<In, Out, 8>, &multiply_codes<In, Out, 4>};

}  // namespace treadle::gemm

using treadle::f16, treadle::bf16, treadle::gemm::decoding_kernels;

TREADLE_INSTANTIATE(treadle_gemm_decoding_f16, decoding_kernels<f16, f16>);
TREADLE_INSTANTIATE(treadle_gemm_decoding_f16_f32, decoding_kernels<f16, float>);
TREADLE_INSTANTIATE(treadle_gemm_decoding_bf16, decoding_kernels<bf16, bf16>);
TREADLE_INSTANTIATE(treadle_gemm_decoding_bf16_f32, decoding_kernels<bf16, float>);
