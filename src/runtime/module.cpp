#include <treadle/module.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <treadle/error.hpp>

#include "bundle/files.hpp"
#include "runtime/decoded.hpp"
#include "runtime/system.hpp"

namespace treadle {
namespace {

std::atomic<bool> process_is_ending = false;

/// What `slot` points to, made on first use. It takes no lock, so a fork cannot leave one held.
template <class T>
T& once(std::atomic<T*>& slot, auto make) {
  T* value = slot.load(std::memory_order_acquire);
  if (value) return *value;
  std::unique_ptr<T> made = make();
  return slot.compare_exchange_strong(value, made.get()) ? *made.release() : *value;
}

}  // namespace

namespace detail {

/// A bundle's index, and the kernels decoded so far.
struct Contents {
  using Shared = std::shared_ptr<const Decoded>;

  Contents(std::string_view bytes, std::string_view origin)
      : reader(bytes, std::string(origin)), kernels(reader.names().size()) {}
  Contents(const Contents&) = delete;
  ~Contents() {
    for (auto& kernel : kernels) delete kernel.load();
  }

  bundle::Reader reader;
  std::vector<std::atomic<Shared*>> kernels;
};

/// A module made at run time. Handles point to `view`, which does not move.
struct OwnedModule {
  OwnedModule(std::string bytes, std::string origin) : bytes(std::move(bytes)), origin(std::move(origin)) {}
  std::string bytes, origin;
  Contents contents{bytes, origin};
  Module view{bytes, origin};
};

}  // namespace detail

Module::Module(const Module& other) noexcept { *this = other; }

Module& Module::operator=(const Module& other) noexcept {
  if (this == &other) return *this;
  bytes_ = other.bytes_;
  origin_ = other.origin_;
  contents_ = other.contents_.load();
  owned_ = other.owned_;
  return *this;
}

Module Module::load(const std::string& path) { return from_bytes(read_file(path), path); }

Module Module::from_bytes(std::string bytes, std::string origin) {
  auto owned = std::make_shared<detail::OwnedModule>(std::move(bytes), std::move(origin));
  Module module(owned->bytes, owned->origin);
  module.contents_ = owned->view.contents_ = &owned->contents;
  module.owned_ = std::move(owned);
  return module;
}

// An embedded module's contents outlive its destructor, so that those of other statics may still use it.
detail::Contents& Module::contents() const {
  return once(contents_, [&] {
    system::on_process_exit([] { process_is_ending = true; });
    return std::make_unique<detail::Contents>(bytes_, origin_);
  });
}

// At exit, other threads may still be using them.
void Module::unload() const {
  if (!process_is_ending) delete contents_.exchange(nullptr);
}

std::vector<AnyKernel> Module::kernels() const& {
  std::vector<AnyKernel> handles;
  handles.reserve(contents().kernels.size());
  for (uint32_t index = 0; index < contents().kernels.size(); ++index)
    handles.emplace_back(owned_ ? owned_->view : *this, index);
  return handles;
}

AnyKernel Module::find(std::string_view name) const& {
  const auto& names = contents().reader.names();
  auto found = std::ranges::find(names, name);
  return found == names.end() ? AnyKernel() : kernels()[found - names.begin()];
}

AnyKernel Module::kernel(std::string_view name) const& {
  const auto& names = contents().reader.names();
  if (AnyKernel found = find(name.empty() && names.size() == 1 ? names[0] : name)) return found;
  std::string problem = name.empty() ? "choose a kernel" : fmt::format("there is no kernel '{}'", name);
  throw CompileError(fmt::format("{}: {}; it has {}", origin_, problem, fmt::join(names, ", ")));
}

const detail::Decoded& AnyKernel::decoded() const {
  if (!*this) throw Error("a null kernel handle was used");
  detail::Contents& contents = module_->contents();
  if (index_ >= contents.kernels.size())
    throw CompileError(std::string(module_->origin_) + " has no kernel number " + std::to_string(index_));
  return *once(contents.kernels[index_], [&] {
    return std::make_unique<detail::Contents::Shared>(std::make_shared<detail::Decoded>(contents.reader.read(index_)));
  });
}

const KernelInfo& AnyKernel::info() const { return decoded().info; }

Grid AnyKernel::groups_for(Grid threads) const {
  const auto& size = info().group_size;
  auto cover = [](uint64_t count, uint32_t each) { return count / each + (count % each != 0); };
  threads.x = cover(threads.x, size[0]), threads.y = cover(threads.y, size[1]), threads.z = cover(threads.z, size[2]);
  return threads;
}

}  // namespace treadle
