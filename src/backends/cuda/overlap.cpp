#include "backends/cuda/overlap.hpp"

#include <fmt/format.h>

namespace treadle::detail::cuda {
namespace {

constexpr std::string_view wait_mark = "/* wait for the earlier kernel */", admit_mark = "/* admit the next kernel */";

/// Admitting costs each group a little, which for a kernel of many short ones is up to a tenth of its time. Past four
/// waves of them, the microsecond that it saves is less.
constexpr std::string_view admit_if_few =
    "{ .reg .b32 across, down; .reg .pred few; mov.b32 across, %nctaid.x; mov.b32 down, %nctaid.y; "
    "mul.lo.u32 across, across, down; setp.le.u32 few, across, 4096; @few griddepcontrol.launch_dependents; }";

void replace_all(std::string& text, std::string_view old, std::string_view with) {
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos;) text.replace(at, old.size(), with);
}

}  // namespace

bool admits_itself(std::string_view ptx) { return ptx.contains(admit_mark); }

// A profile of its own for these instructions would double the size of each kernel, and the time to compile it.
std::string with_overlap(std::string ptx) {
  if (!ptx.contains(wait_mark)) ptx.insert(ptx.find('{', ptx.find(".entry ")) + 1, wait_mark);
  replace_all(ptx, wait_mark, fmt::format("griddepcontrol.wait;{}", admits_itself(ptx) ? "" : admit_if_few));
  replace_all(ptx, admit_mark, "griddepcontrol.launch_dependents;");
  if (ptx.contains(".target sm_90")) return ptx;
  size_t header = ptx.find(".version ");
  return ptx.replace(header, ptx.find(".address_size") - header, ".version 7.8\n.target sm_90\n");
}

}  // namespace treadle::detail::cuda
