// What the compiler needs from a target. Each has a folder under targets/.
#pragma once

#include <string>
#include <vector>

#include <treadle/feature.hpp>

namespace llvm {
class Function;
}

namespace treadle::compiler {

struct Unit;

/// A kind of device that code is generated for.
struct Profile {
  std::string name;
  /// What `target::has` answers yes to besides the back end, and so what a device needs.
  Features features;
  /// Whether the profile is worth an image only in kernels that ask about a feature that it adds to the next one.
  bool on_request = false;
  /// Whether the target itself has better instructions here for a kernel that does not ask.
  bool (*benefits)(llvm::Function& kernel) = nullptr;
};

/// Generates code for one back end.
struct Target {
  Feature backend;
  /// Best first.
  std::vector<Profile> profiles;
  /// Fills in `unit.image` from a kernel in hub form, which it may change at will. Returns the code in a form for
  /// people to read, if the image is not that already.
  std::string (*emit)(const Unit& unit, const Profile& profile);
};

/// Threads as SIMD lanes, for the processors of one family.
Target cpu_target(Feature family);

/// PTX.
Target cuda_target();

/// SPIR-V, by way of GLSL.
Target vulkan_target();

/// WGSL.
Target webgpu_target();

/// OpenCL C.
Target opencl_target();

/// The Metal Shading Language, which no back end runs.
Target metal_target();

}  // namespace treadle::compiler
