// The ways to run a recurrent layer, and the choice among them.
#pragma once

#include <string>
#include <vector>

#include "ops/common/call.hpp"
#include "ops/recurrent/residence.hpp"

namespace treadle::recurrent {

/// The variants that `device` has, for some layer or other.
std::vector<std::string> variants_for(const DeviceInfo& device);

/// A variant, and the launches that "resident" would take.
struct Choice {
  std::string variant;
  std::optional<ResidentLaunch> resident;
};

/// The quickest variant for a layer, or else `forced`. Throws `Unsupported` if that does not suit it.
Choice choose(const ops::Call& call, const Layer& layer, bool usual_functions, const std::string& forced);

}  // namespace treadle::recurrent
