#include "bundle/reply_cache.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <treadle/error.hpp>

#include "bundle/files.hpp"

namespace treadle::bundle {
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

CacheEntry::CacheEntry(const fs::path& folder, std::string request) : request_(std::move(request)) {
  // The compiler prunes the files with this prefix, along with its own.
  if (!folder.empty()) path_ = folder / fmt::format("llvmcache-reply-{:016x}", digest(request_));
}

std::optional<Reply> CacheEntry::load() const try {
  if (path_.empty()) return {};
  std::optional<Reply> reply = read_reply(read_file(path_));
  return reply && reply->request == request_ && reply->state == state_of(reply->dependencies) ? reply : std::nullopt;
} catch (const Error&) {
  return {};
}

void CacheEntry::store(Reply reply) const try {
  if (path_.empty()) return;
  reply.request = request_;
  reply.state = state_of(reply.dependencies);
  if (std::ranges::any_of(reply.dependencies,
                          [&](const std::string& file) { return fs::last_write_time(file) + clock_tick >= asked_; }))
    return;
  fs::create_directories(path_.parent_path());
  write_file(path_, write_reply(reply));
} catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the next run compiles again
}

}  // namespace treadle::bundle
