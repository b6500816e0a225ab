// system.hpp and fiber.hpp on Linux.
#ifdef __linux__

#include <cxxabi.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <new>
#include <system_error>

#include <treadle/error.hpp>

#include "runtime/fiber.hpp"
#include "runtime/system.hpp"

#ifdef __x86_64__
#include <asm/prctl.h>
#include <sys/syscall.h>
#endif

namespace treadle::system {
namespace {

/// The size of a huge page on x86-64, and on AArch64 with 4 KiB pages.
constexpr size_t huge_page_bytes = size_t{2} << 20;

std::atomic<uint32_t> forks = 0;

/// Exit handlers are filed under this flag's address and not the library's, so that unloading does not run them.
bool unloading = false;

/// Withdraws the exit handlers before their code goes away.
[[gnu::destructor]] void withdraw_exit_handlers() {
  unloading = true;
  ::abi::__cxa_finalize(&unloading);
}

}  // namespace

void* driver_symbol(Driver driver, const char* symbol) {
  constexpr const char* libraries[] = {"libcuda.so.1", "libvulkan.so.1", "libOpenCL.so.1", "libwgpu_native.so"};
  void* library = dlopen(libraries[static_cast<size_t>(driver)], RTLD_NOW | RTLD_LOCAL);
  if (!library) throw Error(std::string("no driver: ") + dlerror());
  void* address = dlsym(library, symbol);
  if (!address) throw Error(std::string("the driver is too old: it lacks ") + symbol);
  return address;
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::string cache_folder() {
  const std::string caches(environment("XDG_CACHE_HOME")), home(environment("HOME"));
  return caches.starts_with('/') ? caches + "/treadle" : home.starts_with('/') ? home + "/.cache/treadle" : "";
}

bool is_main_thread() { return gettid() == getpid(); }

#ifdef __x86_64__
// They are component 18 of the saved state.
bool enable_tile_registers() { return syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, 18) == 0; }
#endif

uint32_t core_count() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
}

uint64_t memory_bytes() { return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE); }

void Unmap::operator()(std::byte* start) const { munmap(start, bytes); }

Pages map_data(size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  if (bytes >= huge_page_bytes) madvise(start, bytes, MADV_HUGEPAGE);
  return Pages(static_cast<std::byte*>(start), Unmap{bytes});
}

Pages map_code(std::string_view code) {
  Pages pages = map_data(code.size());
  if (pages) std::memcpy(pages.get(), code.data(), code.size());
  if (!pages || mprotect(pages.get(), code.size(), PROT_READ | PROT_EXEC) != 0)
    throw Error("cannot load a kernel's code: " + std::generic_category().message(errno));
  auto* start = reinterpret_cast<char*>(pages.get());
  __builtin___clear_cache(start, start + code.size());
  return pages;
}

// A debugger opens the same path, so it cannot be /proc/self. The file stays open, so that no other takes its name.
Library::Library(std::string_view bytes) : file_(memfd_create("treadle-kernel", MFD_CLOEXEC)) {
  const bool written = file_ >= 0 && write(file_, bytes.data(), bytes.size()) == std::ssize(bytes);
  const std::string path = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file_);
  if (written) handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_) return;
  const std::string cause = written ? dlerror() : std::generic_category().message(errno);
  close(file_);
  throw Error("cannot load a kernel's debug build: " + cause);
}

Library::~Library() {
  dlclose(handle_);
  close(file_);
}

void* Library::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (!address) throw Error(std::string("a kernel's debug build lacks ") + name);
  return address;
}

uint32_t process_id() { return getpid(); }

void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  [[maybe_unused]] static const int counting = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  pthread_atfork(before, in_parent, in_child);
}

uint32_t fork_depth() { return forks.load(std::memory_order_relaxed); }

void on_process_exit(void (*handler)()) {
  auto call = [](void* function) {
    if (!unloading) reinterpret_cast<void (*)()>(function)();
  };
  ::abi::__cxa_atexit(call, reinterpret_cast<void*>(handler), &unloading);
}

struct Fiber::State {
  Pages stack;
  std::function<void()> body;
  ucontext_t own, caller;
  /// `makecontext` can pass no pointer.
  static inline thread_local State* resumed = nullptr;
};

Fiber::Fiber(size_t stack_bytes) : state_(new State{map_data(stack_bytes)}) {
  if (!state_->stack) throw std::bad_alloc();
}

Fiber::~Fiber() = default;

void Fiber::start(std::function<void()> body) {
  state_->body = std::move(body);
  getcontext(&state_->own);
  state_->own.uc_stack = {.ss_sp = state_->stack.get(), .ss_size = state_->stack.get_deleter().bytes};
  state_->own.uc_link = &state_->caller;
  const auto run = [] {
    State& state = *State::resumed;
    state.body();
    state.body = nullptr;
  };
  makecontext(&state_->own, run, 0);
}

void Fiber::resume() {
  State::resumed = state_.get();
  swapcontext(&state_->caller, &state_->own);
}

void Fiber::pause() { swapcontext(&state_->own, &state_->caller); }

bool Fiber::done() const { return !state_->body; }

}  // namespace treadle::system

#endif
