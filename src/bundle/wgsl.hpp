// How generated WGSL reaches its buffers.
//
// WebGPU lets no two bindings overlap if one is written, gives each binding one type, and has few of them. So a kernel
// names no binding: it calls functions such as `buffer64_load4(index)`, where 64 is the place of the buffer's address
// in the argument block. The bindings and those functions come last in the text, and are written anew for a launch
// whose buffers must share bindings.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace treadle::bundle::wgsl {

/// Everything is in group 0: the argument block at binding 0, and the buffers from this one on.
inline constexpr uint32_t first_binding = 1;

/// The override that holds the size of the dynamic workgroup memory: a multiple of 16 bytes, and not 0.
inline constexpr const char* dynamic_bytes = "dynamic_bytes";

/// The constant that says whether a written buffer shares its binding.
inline constexpr const char* aliased = "aliased";

/// The operation of a compare-and-swap that fails only if the word differs.
inline constexpr const char* swap = "atomicSwap";

/// The name of a function on a buffer. `operation` is `swap`, one of WGSL's atomic functions, or `load` or `store`
/// followed by a number of words. Its first parameter is an index from the binding's start, in units of that many.
std::string accessor(uint32_t address_offset, std::string_view operation);

/// Defines the function `name`, which does `swap` on an element of `array`.
std::string define_swap(std::string_view name, std::string_view array);

/// A kernel's text, and what it does to its buffers.
class Shader {
 public:
  struct Buffer {
    uint32_t address_offset;
    std::set<std::string, std::less<>> operations;
    bool writes = false;
  };

  /// Keeps a view of `code`, which may have been linked before.
  explicit Shader(std::string_view code);

  /// In order of their place in the argument block.
  const std::vector<Buffer>& buffers() const { return buffers_; }

  /// The whole program, given each buffer's binding less `first_binding`. Without any, each has its own.
  std::string link(std::span<const uint32_t> bindings = {}) const;

 private:
  std::string_view kernel_;
  std::vector<Buffer> buffers_;
};

}  // namespace treadle::bundle::wgsl
