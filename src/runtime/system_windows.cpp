// system.hpp and fiber.hpp on Windows.
#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <new>
#include <set>
#include <system_error>

#include <treadle/error.hpp>

#include "runtime/fiber.hpp"
#include "runtime/system.hpp"

namespace treadle::system {
namespace {

std::string last_error() { return std::system_category().message(static_cast<int>(GetLastError())); }

/// Statics are made on the main thread.
const DWORD main_thread = GetCurrentThreadId();

}  // namespace

void* driver_symbol(Driver driver, const char* symbol) {
  constexpr const char* libraries[] = {"nvcuda.dll", "vulkan-1.dll", "OpenCL.dll", "wgpu_native.dll"};
  const char* name = libraries[static_cast<size_t>(driver)];
  // The program's folder and the system's, and never the current one, where anything may lie.
  HMODULE library = LoadLibraryExA(name, nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  if (!library) throw Error("no driver: " + last_error() + ": " + name);
  FARPROC address = GetProcAddress(library, symbol);
  if (!address) throw Error(std::string("the driver is too old: it lacks ") + symbol);
  return reinterpret_cast<void*>(address);
}

// `getenv` would give the value in the user's code page. Converted values are kept until the process ends.
std::string_view environment(const char* name) {
  const wchar_t* value = _wgetenv(std::filesystem::path(name).c_str());
  if (!value) return "";
  static struct Converted {
    std::mutex mutex;
    std::set<std::string> values;
  }& converted = *new Converted;
  std::lock_guard lock(converted.mutex);
  return *converted.values.insert(std::filesystem::path(value).string()).first;
}

std::string cache_folder() {
  const std::filesystem::path caches = environment("LOCALAPPDATA");
  return caches.is_absolute() ? (caches / "treadle").string() : "";
}

bool is_main_thread() { return GetCurrentThreadId() == main_thread; }

// Only Windows 11 has a call for this, and a program that names it starts on no other.
bool enable_tile_registers() { return false; }

uint32_t core_count() {
  // A mask covers one group of at most 64 cores, so it says something only where it has been narrowed.
  DWORD_PTR allowed = 0, present = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  return allowed != present ? std::popcount(allowed) : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

uint64_t memory_bytes() {
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  GlobalMemoryStatusEx(&status);
  return status.ullTotalPhys;
}

void Unmap::operator()(std::byte* start) const { VirtualFree(start, 0, MEM_RELEASE); }

Pages map_data(size_t bytes) {
  return Pages(static_cast<std::byte*>(VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE)),
               Unmap{bytes});
}

Pages map_code(std::string_view code) {
  Pages pages = map_data(code.size());
  if (pages) std::memcpy(pages.get(), code.data(), code.size());
  if (DWORD before = 0; !pages || !VirtualProtect(pages.get(), code.size(), PAGE_EXECUTE_READ, &before))
    throw Error("cannot load a kernel's code: " + last_error());
  FlushInstructionCache(GetCurrentProcess(), pages.get(), code.size());
  return pages;
}

Library::Library(std::string_view) {
  throw Error("cannot load a kernel's debug build: it runs on Linux alone; compile the kernel without DEBUG");
}

Library::~Library() = default;

void* Library::symbol(const char*) const { return handle_; }

uint32_t process_id() { return GetCurrentProcessId(); }

void on_fork(void (*)(), void (*)(), void (*)()) {}

uint32_t fork_depth() { return 0; }

void on_process_exit(void (*handler)()) { std::atexit(handler); }

struct Fiber::State {
  std::function<void()> body;
  void *own = nullptr, *caller = nullptr;

  /// A fiber that returned would end its thread.
  static void run(void* address) {
    for (State& state = *static_cast<State*>(address);; SwitchToFiber(state.caller)) {
      state.body();
      state.body = nullptr;
    }
  }
};

Fiber::Fiber(size_t stack_bytes) : state_(new State) {
  state_->own = CreateFiberEx(0, stack_bytes, FIBER_FLAG_FLOAT_SWITCH, State::run, state_.get());
  if (!state_->own) throw std::bad_alloc();
}

Fiber::~Fiber() { DeleteFiber(state_->own); }

void Fiber::start(std::function<void()> body) { state_->body = std::move(body); }

void Fiber::resume() {
  const bool was_fiber = IsThreadAFiber();
  state_->caller = was_fiber ? GetCurrentFiber() : ConvertThreadToFiberEx(nullptr, FIBER_FLAG_FLOAT_SWITCH);
  if (!state_->caller) throw std::bad_alloc();
  SwitchToFiber(state_->own);
  if (!was_fiber) ConvertFiberToThread();
}

void Fiber::pause() { SwitchToFiber(state_->caller); }

bool Fiber::done() const { return !state_->body; }

}  // namespace treadle::system

#endif
