// Loads the peers that were built and can run here.
#include <dlfcn.h>
#include <fmt/format.h>

#include <map>
#include <set>

#include "cases.hpp"

namespace treadle::bench {
namespace {

/// The function of each peer of a family. Peers stay loaded, since their worker threads outlive a case.
std::vector<void*> load(const std::string& backend, const std::string& family) {
  std::set<std::filesystem::path> files;
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(program_folder() / "peers", no_folder))
    if (entry.path().filename().string().starts_with(fmt::format("{}.{}.", backend, family)))
      files.insert(entry.path());
  std::vector<void*> functions;
  for (const std::filesystem::path& file : files) {
    void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (void* function = library ? dlsym(library, ("bench_" + family).c_str()) : nullptr)
      functions.push_back(function);
    else
      fmt::print(stderr, "bench: {} is left out: {}\n", file.stem().string(), dlerror());
  }
  return functions;
}

template <class SomeTask>
void add_family(const std::string& family, const Device& device, SomeTask& task, Contenders& contenders) {
  static std::map<std::string, std::vector<void*>> loaded;
  const DeviceInfo& info = device.info();
  if (!loaded.contains(info.backend)) loaded[info.backend] = load(info.backend, family);
  if (size_t colon = info.id.find(':'); colon != std::string::npos) task.ordinal = std::stoi(info.id.substr(colon + 1));
  for (void* function : loaded[info.backend]) {
    try {
      reinterpret_cast<void (*)(const SomeTask&, Contenders&)>(function)(task, contenders);
    } catch (const std::exception& error) {
      fmt::print(stderr, "bench: a peer is left out: {}\n", error.what());
    }
  }
}

}  // namespace

std::filesystem::path program_folder() { return std::filesystem::canonical("/proc/self/exe").parent_path(); }

void add_peers(const Device& device, GemmTask& task, Contenders& contenders) {
  add_family("gemm", device, task, contenders);
}

void add_peers(const Device& device, UserTask& task, Contenders& contenders) {
  add_family("user", device, task, contenders);
}

void add_peers(const Device& device, LaunchTask& task, Contenders& contenders) {
  add_family("launch", device, task, contenders);
}

}  // namespace treadle::bench
