// The parsers that are fuzzed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace treadle::fuzz {

/// One parser, and what uses its result.
struct Target {
  std::string name;
  /// May refuse its input with an `Error`. Any other end is a fault.
  void (*read)(std::string_view input);
  /// Inputs that it accepts.
  std::vector<std::string> seeds;
};

/// The compiler's readers of SPIR-V, PTX, cubins, WGSL and any text.
std::vector<Target> source_targets();

/// A bundle's frames, and each layer behind their checksums.
std::vector<Target> bundle_targets();

/// The values of `treadle run`, .npy files and safetensors.
std::vector<Target> data_targets();

/// All of those.
inline std::vector<Target> all_targets() {
  std::vector<Target> all = source_targets();
  all.append_range(bundle_targets());
  all.append_range(data_targets());
  return all;
}

/// Throws a `std::logic_error`, which is a fault, unless a property holds.
void require(bool holds, const char* property);

/// The files with an extension among those that the build gathers as seeds.
std::vector<std::string> seed_files(std::string_view extension);

}  // namespace treadle::fuzz
