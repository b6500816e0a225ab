// Scan, for Python.
#include <treadle/scan.hpp>

#include "core/operation.hpp"

namespace treadle::python {
namespace {

const Registration scan_operations([] {
  define("cumulative_sum(x, axis=None, exclusive=False, reverse=False)",
         "Running sums along an axis, which may be left out if there is only one.",
         [](const Scan& scan, Commands& commands, const Tensor& x, std::optional<int64_t> axis, bool exclusive,
            bool reverse, const Variant& variant, const Out& out) {
           if (!axis && x.rank() > 1) throw ShapeError("cumulative_sum", "axis", "is needed when x has several");
           return scan.sum(commands, {axis.value_or(0), exclusive, reverse, variant}, x, out);
         });
  define_variants("cumulative_sum()", [](const Scan& scan) { return scan.variants(); });
});

}  // namespace
}  // namespace treadle::python
