#include "backends/cuda/overlap.hpp"

namespace treadle::detail::cuda {

// A profile of its own for one instruction would double the size of each kernel, and the time to compile it.
std::string with_wait_for_earlier_kernel(std::string ptx) {
  constexpr std::string_view wait = "griddepcontrol.wait;";
  if (ptx.find(wait) != std::string::npos) return ptx;
  ptx.insert(ptx.find('{', ptx.find(".entry ")) + 1, wait);
  if (ptx.find(".target sm_90") != std::string::npos) return ptx;
  size_t header = ptx.find(".version ");
  return ptx.replace(header, ptx.find(".address_size") - header, ".version 7.8\n.target sm_90\n");
}

}  // namespace treadle::detail::cuda
