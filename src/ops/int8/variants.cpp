#include "ops/int8/variants.hpp"

#include <treadle/int8_gemm.hpp>

#include "int8_amx.treadle.hpp"
#include "int8_tensor_cores.treadle.hpp"
#include "ops/common/words.hpp"
#include "ops/gemm/launch.hpp"
#include "ops/int8/kernels/int8_plan.hpp"

namespace treadle {
namespace int8 {
namespace {

using gemm::Slot;

/// The kernel that stands in one of GEMM's slots, if any does.
std::optional<AnyKernel> kernel_in(Slot slot, bool left_is_signed) {
  switch (slot) {
    case Slot::wgmma: return kernels::treadle_int8_wgmma[left_is_signed];
    case Slot::mma_sync_medium: return kernels::treadle_int8_mma_sync_medium[left_is_signed];
    case Slot::mma_sync_small: return kernels::treadle_int8_mma_sync_small[left_is_signed];
    case Slot::cooperative_large: return kernels::treadle_int8_cooperative_large;
    case Slot::cooperative_small: return kernels::treadle_int8_cooperative_small;
    case Slot::cpu_tiles: return kernels::treadle_int8_cpu_tiles;
    case Slot::portable_small: return kernels::treadle_int8_portable;
    default: return {};
  }
}

bool suits(const gemm::Variant& tiles, const DeviceInfo& device) {
  return tiles.suits(device, DType::f16) && kernel_in(tiles.slot, false) &&
         (tiles.id.method != GemmMethod::cooperative_matrix || device.features.has(Feature::cooperative_int8));
}

bool uses_tensor_cores(const Variant& variant) {
  return variant.tiles && variant.tiles->id.method < GemmMethod::cpu_tiles;
}

/// `unit` elements of the matrices make one of the kernel's.
gemm::Layout layout_of(const Matrices& matrices, int64_t unit) {
  return {.stride = static_cast<uint64_t>(matrices.stride / unit),
          .batch_stride = static_cast<uint64_t>(matrices.batch_stride / unit),
          .rows = static_cast<uint32_t>(matrices.rows),
          .columns = static_cast<uint32_t>(matrices.columns / unit),
          .alignment = piece_bytes,
          .k_major = 1};
}

}  // namespace

std::vector<std::string> variant_names(const DeviceInfo& device) {
  std::vector<std::string> names{Variant{}.name()};
  for (const gemm::Variant& tiles : gemm::all_variants())
    if (suits(tiles, device)) names.push_back(tiles.id.name());
  return names;
}

Variant choose(const ops::Call& call, const std::string& forced, int64_t m, int64_t n, int64_t depth, int64_t batch) {
  call.limit("rows or columns", std::max(m, n), INT32_MAX);
  if (!forced.empty()) call.check_variant(forced, variant_names(call.device()));
  const auto allowed = [&](const gemm::Variant& tiles) {
    return suits(tiles, call.device()) && (forced.empty() || tiles.id.name() == forced);
  };
  gemm::Plan plan{};
  plan.m = m, plan.n = n, plan.k = depth / 2, plan.batch = std::min<int64_t>(batch, UINT32_MAX);
  const Variant best{gemm::cheapest(call.device(), plan, allowed)};
  // The thin kernel reads the right operand again for each few rows, and needs a piece for some of its threads.
  const int64_t most_rows = uses_tensor_cores(best) ? thin_rows : 2 * thin_rows;
  return forced.empty() && m <= most_rows && depth >= 8 * piece_bytes ? Variant{} : best;
}

std::pair<DType, DType> operand_types(const Variant& variant, DType left, DType right) {
  if (!variant.tiles) return {left, right};
  if (variant.tiles->id.method == GemmMethod::cooperative_matrix) return {DType::i8, DType::i8};
  return {uses_tensor_cores(variant) ? left : DType::u8, DType::i8};
}

gemm::Layout product_layout(const Matrices& product, DType type) {
  gemm::Layout layout = layout_of(product, 1);
  layout.alignment =
      ops::common_power(16, product.memory.alignment(), (layout.stride | layout.batch_stride) * size_of(type));
  return layout;
}

void launch(const ops::Call& call, const Variant& variant, int64_t batch, const Matrices& left, const Matrices& right,
            const Matrices& product, const Terms& terms) {
  call.limit("rows or columns", std::max(left.rows, right.rows), INT32_MAX);
  const int64_t unit = uses_tensor_cores(variant) ? 2 : 4;
  // To GEMM's passes these are aligned operands of 16 bits, and results that the copy engine does not store.
  gemm::Job job{DType::f16, DType::i32, {}, left.memory, right.memory, product.memory};
  gemm::Plan& plan = job.plan;
  plan.m = left.rows, plan.n = right.rows, plan.k = left.columns / unit, plan.batch = batch;
  plan.lhs = layout_of(left, unit), plan.rhs = layout_of(right, unit);
  plan.product = product_layout(product, terms.type);
  const uint32_t teams = call.device().features.has(Feature::cpu) ? thin_threads / cpu_team : 1;
  if (variant.tiles)
    gemm::set_tiles(call, plan, variant.tiles->id.tile_m, variant.tiles->id.tile_n);
  else
    gemm::set_tiles(call, plan, plan.m == 1 ? 1 : thin_rows, teams * thin_columns);

  const Grid groups = (variant.tiles ? variant.tiles->prepare : gemm::group_per_tile)(call.commands(), job);
  const bool by_amx =
      variant.tiles && variant.tiles->slot == Slot::cpu_tiles && call.device().features.has(Feature::amx);
  const AnyKernel kernel = by_amx          ? AnyKernel(kernels::treadle_int8_amx)
                           : variant.tiles ? *kernel_in(variant.tiles->slot, terms.rows.shift != 0)
                           : plan.m == 1   ? AnyKernel(kernels::treadle_int8_one_row)
                                           : AnyKernel(kernels::treadle_int8_few_rows);
  const auto words = [](const AnyBuffer& bytes) {
    return bytes.slice_bytes(0, bytes.size_bytes() / 4 * 4).as<uint32_t>();
  };
  Arguments arguments(kernel, plan, words(job.lhs), words(job.rhs), job.product, terms);
  // A kernel may reach its operands through tensor maps alone.
  call.commands().dispatch(arguments.uses(job.lhs, false).uses(job.rhs, false), groups);
}

}  // namespace int8

std::vector<std::string> Int8Gemm::variants() const { return int8::variant_names(device().info()); }

}  // namespace treadle
