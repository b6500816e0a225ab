// The names of variants.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include <treadle/gemm.hpp>

namespace treadle {
namespace {

constexpr std::string_view methods[] = {"wgmma",     "mma_sync",  "cooperative_matrix", "cooperative_matrix2",
                                        "cpu_tiles", "portable",  "wgmma_small",        "wgmma_decoding",
                                        "thin",      "cpu_panels"};

}  // namespace

std::string GemmVariant::name() const {
  const auto index = static_cast<size_t>(method);
  return fmt::format("{} {}x{}{}", index < std::size(methods) ? methods[index] : "unknown", tile_m, tile_n,
                     splits == 1 ? "" : fmt::format("/{}", splits));
}

GemmVariant GemmVariant::named(std::string_view name) {
  const auto number_after = [&](char mark, uint32_t& number) {
    if (const size_t at = name.rfind(mark); at != std::string_view::npos)
      std::from_chars(name.data() + at + 1, name.data() + name.size(), number);
  };
  GemmVariant variant{static_cast<GemmMethod>(std::ranges::find(methods, name.substr(0, name.find(' '))) - methods)};
  number_after(' ', variant.tile_m), number_after('x', variant.tile_n), number_after('/', variant.splits);
  if (static_cast<size_t>(variant.method) == std::size(methods) || variant.name() != name)
    throw ShapeError("gemm", "variant", fmt::format("is \"{}\", which is not a name such as \"portable 64x64\"", name));
  return variant;
}

}  // namespace treadle
