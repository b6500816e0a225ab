// Everything that the runtime asks of the operating system and the processor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <treadle/feature.hpp>

namespace treadle::system {

/// A driver that the runtime can open.
enum class Driver { cuda, vulkan, opencl, webgpu };

/// Finds `symbol` in a driver's library, which stays loaded. Throws `Error` with the reason if it cannot.
void* driver_symbol(Driver driver, const char* symbol);

/// An environment variable's value, in UTF-8; empty if it is not set.
std::string_view environment(const char* name);

/// Treadle's part of the user's cache folder; empty if there is none.
std::string cache_folder();

/// Whether this is the thread that the process started with.
bool is_main_thread();

/// The processor's name.
std::string cpu_name();
/// The instruction sets that the processor has and the system has switched on.
Features cpu_features();
/// Asks the system for AMX's registers, on an x86-64 processor that has them. Returns whether it agreed.
bool enable_tile_registers();
/// The cores that this process may run on.
uint32_t core_count();
/// Tells the processor that this thread is waiting in a loop.
void relax();
/// The machine's memory.
uint64_t memory_bytes();

/// Gives pages back.
struct Unmap {
  size_t bytes = 0;
  void operator()(std::byte* start) const;
};
/// Whole pages of memory.
using Pages = std::unique_ptr<std::byte, Unmap>;

/// Pages to read and write, or null if there are not enough.
Pages map_data(size_t bytes);
/// Pages that hold `code`, ready to run. Throws `Error` if the system refuses.
Pages map_code(std::string_view code);

/// A shared object that is loaded from its bytes.
class Library {
 public:
  /// Throws `Error` if the system refuses, as Windows always does.
  explicit Library(std::string_view bytes);
  Library(const Library&) = delete;
  ~Library();
  /// Throws `Error` if there is no such symbol.
  void* symbol(const char* name) const;

 private:
  [[maybe_unused]] int file_ = -1;
  void* handle_ = nullptr;
};

/// This process's number.
uint32_t process_id();

/// Has `before` run ahead of each fork, and the others after it. Windows has no forks.
void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)());
/// How many forks lie between this process and the one that first called `on_fork`.
uint32_t fork_depth();
/// Has `handler` run when the process exits, ahead of all that was registered so far, but not when a library that holds
/// the runtime is unloaded.
void on_process_exit(void (*handler)());

}  // namespace treadle::system
