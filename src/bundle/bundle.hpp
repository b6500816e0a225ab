// Compiled kernels and their reflection: the one thing that the compiler and the runtime share.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <treadle/feature.hpp>
#include <treadle/reflection.hpp>

namespace treadle::bundle {

/// A feature that some code needs, and the line that needs it.
struct Requirement {
  Feature feature;
  SourceLine where;
  friend bool operator==(const Requirement&, const Requirement&) = default;
};

/// A place where a kernel can fault.
struct Site {
  /// Reads and writes are those that a debug image watches for races.
  enum class Kind : uint8_t { bounds, assertion, read, write };
  /// The buffer or array, or an assertion's condition.
  std::string name;
  uint32_t element_size = 1;
  SourceLine where;
  Kind kind = Kind::bounds;
  /// The width of a read or a write, and whether it is atomic.
  uint32_t bytes = 0;
  bool atomic = false;
  friend bool operator==(const Site&, const Site&) = default;
};

/// A call of `treadle::print` or of `printf`.
struct Print {
  std::string format;
  bool is_printf = false;
  /// A letter for each value: `b`ool, `c`har, `i`nt, `u`nsigned, `I` and `U` of 64 bits, `f`loat, `d`ouble, `p`ointer,
  /// or `s`tring, which is an index into `texts`.
  std::string operands;
  std::vector<std::string> texts;
  friend bool operator==(const Print&, const Print&) = default;
};

/// One kernel's code for one kind of device.
struct Image {
  /// `Feature::cpu`, `cuda`, `vulkan`, `webgpu` or `opencl`.
  Feature backend = Feature::cpu;
  /// Such as "avx2" or "sm_90a".
  std::string profile;
  /// What a device needs besides the back end.
  std::vector<Requirement> requirements;
  /// PTX text, SPIR-V words or CPU code: see abi.hpp.
  std::string code;
  /// The PTX entry's name.
  std::string entry;
  /// Workgroup memory of fixed size.
  uint32_t shared_bytes = 0;
  /// On the CPU, the working memory of one call, `shared_bytes` included; a multiple of 64.
  uint32_t scratch_bytes = 0;
  /// On the CPU, a rough count of instructions per group, or 0 when loops make that unknown.
  uint32_t group_cost = 0;
  /// Whether the code uses subgroup operations.
  bool uses_subgroups = false;
  /// What `abi::Fault::site` refers to; empty when the code never reports a fault.
  std::vector<Site> sites;
  /// For a back end without device addresses: where the argument block holds the address of each buffer that the code
  /// takes, in the code's order.
  std::vector<uint32_t> bindings;
  /// Whether this is the user's own code, which takes no argument block: each parameter is passed by itself on CUDA,
  /// and bound as `KernelInfo::slots` says elsewhere.
  bool native = false;
  /// What `abi::Log` refers to; empty when the code prints nothing.
  std::vector<Print> prints;
  /// Whether this is a debug build, as `abi::DebugEntry` describes, and the size of one thread's variables in it.
  bool debug = false;
  uint32_t stack_bytes = 0;
  friend bool operator==(const Image&, const Image&) = default;
};

/// A kernel in every form it was compiled to.
struct Kernel {
  KernelInfo info;
  /// Best first: a device runs the first whose requirements it meets.
  std::vector<Image> images;
  /// What `target::require` asked for in the profiles that therefore have no image.
  std::vector<Requirement> unmet;
  friend bool operator==(const Kernel&, const Kernel&) = default;
};

/// How hard to compress, as Zstandard's level. `small` saves a quarter, for a tenth of a compilation's time.
enum class Packing : uint8_t { quick = 3, small = 16 };

/// The bytes of a `.treadle` file holding `kernels`.
std::string write(std::span<const Kernel> kernels, Packing packing = Packing::quick);

/// Whether `bytes` start as a bundle does.
bool is_bundle(std::string_view bytes);

/// Reads a bundle's kernels one at a time, so that a program pays only for those it runs.
class Reader {
 public:
  /// Keeps a view of `bytes`. Throws `CompileError`, naming `origin`, if they are damaged or of a newer version.
  Reader(std::string_view bytes, std::string origin);
  /// Each kernel's name, in the order written.
  const std::vector<std::string>& names() const { return names_; }
  /// Decodes one kernel. Throws `CompileError` if it is damaged.
  Kernel read(size_t index) const;

 private:
  std::string origin_;
  std::vector<std::string> names_;
  std::vector<std::string_view> records_;
};

/// A kernel's reflection and the list of its images, as JSON text.
std::string describe(const Kernel& kernel);

/// `text` as a JSON string, with its quotes.
std::string json_string(std::string_view text);

}  // namespace treadle::bundle
