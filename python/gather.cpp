// Binds `Gather`.
#include <treadle/gather.hpp>

#include "core/operation.hpp"

namespace treadle::python {

template <>
inline constexpr std::string_view choices<ScatterReduction> = "none add mul min max mean";

namespace {

void define_gather(const char* signature, const char* summary, Indexing indexing) {
  define(signature, summary,
         [indexing](const Gather& family, Commands& commands, const Tensor& x, const Tensor& indices, int64_t axis,
                    const Out& out) { return family.gather(commands, {indexing, axis}, x, indices, out); });
}

void define_scatter(const char* signature, const char* summary, Indexing indexing) {
  define(signature, summary,
         [indexing](const Gather& family, Commands& commands, const Tensor& x, const Tensor& indices,
                    const Tensor& updates, int64_t axis, ScatterReduction reduction, const Variant& variant,
                    const Out& out) {
           return family.scatter(commands, {indexing, axis, reduction, variant}, x, indices, updates, out);
         });
}

const Registration gather_operations([] {
  define_gather("take(x, indices, /, axis=0)", "The slices along `axis` that `indices` list.", Indexing::slices);
  define_gather("take_along_axis(x, indices, /, axis=-1)",
                "An element along `axis` for each index, broadcasting on the other axes.",
                Indexing::broadcast_elements);
  define_gather("gather(x, indices, /, axis=0)", "An element along `axis` for each index, in the shape of `indices`.",
                Indexing::elements);
  define_gather("gather_nd(x, indices, /, batch_dims=0)", "The parts whose coordinates are the rows of `indices`.",
                Indexing::coordinates);
  define("embedding(indices, weight)", "The rows of `weight` that `indices` list.",
         [](const Gather& family, Commands& commands, const Tensor& indices, const Tensor& weight, const Out& out) {
           return family.gather(commands, {}, weight, indices, out);
         });

  define_scatter("put(x, indices, updates, /, axis=0, reduction='none')", "`x` with `updates` where `take` reads.",
                 Indexing::slices);
  define_scatter("put_along_axis(x, indices, updates, /, axis=-1, reduction='none')",
                 "`x` with `updates` where `take_along_axis` reads.", Indexing::broadcast_elements);
  define_scatter("scatter(x, indices, updates, /, axis=0, reduction='none')",
                 "`x` with `updates` where `gather` reads.", Indexing::elements);
  define_scatter("scatter_nd(x, indices, updates, /, batch_dims=0, reduction='none')",
                 "`x` with `updates` where `gather_nd` reads.", Indexing::coordinates);
  define_variants("put put_along_axis scatter scatter_nd()", [](const Gather& family) { return family.variants(); });
});

}  // namespace
}  // namespace treadle::python
