#include "jit/cache.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <treadle/error.hpp>

#include "bundle/files.hpp"
#include "runtime/system.hpp"

namespace treadle::jit {
namespace {

namespace fs = std::filesystem;

// Files are dated by a clock that may lag by one tick of the system's timer.
constexpr std::chrono::milliseconds clock_tick{10};

size_t digest(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

// By content, since an edit may leave a file's size and time as they were.
std::string state_of(const std::vector<std::string>& files) {
  std::string state;
  for (const std::string& file : files) state += fmt::format("{:x} ", digest(read_file(file)));
  return state;
}

}  // namespace

fs::path default_cache() {
  if (const char* chosen = std::getenv("TREADLE_CACHE_DIR")) return chosen;
  const fs::path caches = system::cache_folder();
  return caches.empty() ? caches : caches / "kernels";
}

CacheEntry::CacheEntry(const fs::path& folder, const std::vector<std::string>& command, const std::string& source) {
  if (folder.empty()) return;
  std::error_code absent;
  request_ = fmt::format("{} {} {}", fs::file_size(command[0], absent),
                         static_cast<int64_t>(fs::last_write_time(command[0], absent).time_since_epoch().count()),
                         fs::current_path(absent).string());
  for (const std::string& word : command) request_ += '\0' + word;
  request_ += '\0' + source;
  // The compiler prunes the files with this prefix, along with its own.
  path_ = folder / fmt::format("llvmcache-reply-{:016x}", digest(request_));
}

std::optional<bundle::Reply> CacheEntry::load() const try {
  if (path_.empty()) return {};
  std::optional<bundle::Reply> reply = bundle::read_reply(read_file(path_));
  return reply && reply->request == request_ && reply->state == state_of(reply->dependencies) ? reply : std::nullopt;
} catch (const Error&) {
  return {};
}

void CacheEntry::store(bundle::Reply reply) const try {
  if (path_.empty()) return;
  reply.request = request_;
  reply.state = state_of(reply.dependencies);
  if (std::ranges::any_of(reply.dependencies,
                          [&](const std::string& file) { return fs::last_write_time(file) + clock_tick >= asked_; }))
    return;
  fs::create_directories(path_.parent_path());
  write_file(path_, bundle::write_reply(reply));
} catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the next run compiles again
}

}  // namespace treadle::jit
