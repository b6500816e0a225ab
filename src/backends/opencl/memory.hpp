// OpenCL's buffers as the runtime's memory.
#pragma once

#include "backends/opencl/driver.hpp"
#include "runtime/address_book.hpp"

namespace treadle::detail::opencl {

/// Makes the memory of one device. Any thread may use it, and it must outlive what it made.
class Allocator {
 public:
  explicit Allocator(const Context& context);

  /// Null if there is not enough. Host memory is for copies alone: no kernel may touch a buffer that is mapped.
  std::unique_ptr<Memory> allocate(size_t bytes, Placement placement);
  /// The buffer that holds an address, or null.
  cl_mem buffer_at(uint64_t address) const;

 private:
  cl_context context_;
  Cleanup cleanup_;
  /// A queue apart from the work's, so that allocating waits for no kernel.
  cl_command_queue queue_;
  AddressBook addresses_;
};

/// The buffer that `range` is part of, or null if it has no memory.
cl_mem buffer_of(const Range& range);

}  // namespace treadle::detail::opencl
