// Sort, for Python.
#include <treadle/sort.hpp>

#include "core/operation.hpp"

namespace treadle::python {
namespace {

const Registration sort_operations([] {
  const auto define_single = [](const std::string& name, std::string_view summary, auto member) {
    define(name + "(x, axis=-1, descending=False, stable=True)", summary,
           [member](const Sort& sort, Commands& commands, const Tensor& x, int64_t axis, bool descending,
                    bool /*stable*/, const Variant& variant,
                    const Out& out) { return (sort.*member)(commands, {axis, descending, variant}, x, out); });
  };
  define_single("sort", "The elements in order, with NaN as the greatest. The sort is always stable.", &Sort::sort);
  define_single("argsort", "The positions that the sorted elements had.", &Sort::argsort);
  define("sort_pairs(keys, values=None, axis=-1, descending=False)",
         "The keys in order, and the values that moved with them or, with none, the keys' positions.",
         [](const Sort& sort, Commands& commands, const Tensor& keys, const Tensor& values, int64_t axis,
            bool descending, const Variant& variant, const Out& out) {
           const Sorted sorted = sort.sort_pairs(commands, {axis, descending, variant}, keys, values, {out[0], out[1]});
           return std::pair(sorted.keys, sorted.values);
         });
  define(
      "topk(x, k, axis=-1, largest=True)", "The k largest or smallest elements in order, and their positions.",
      [](const Sort& sort, Commands& commands, const Tensor& x, int64_t k, int64_t axis, bool largest, const Out& out) {
        const Sorted top = sort.top_k(commands, {k, axis, largest}, x, {out[0], out[1]});
        return std::pair(top.keys, top.values);
      });
  define_variants("sort argsort sort_pairs()", [](const Sort& sort) { return sort.variants(); });
});

}  // namespace
}  // namespace treadle::python
