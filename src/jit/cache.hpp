// Replies kept between runs, so that a source seen before needs no compiler to start.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bundle/reply.hpp"

namespace treadle::jit {

/// TREADLE_CACHE_DIR, or else treadle/kernels in the user's cache folder.
std::filesystem::path default_cache();

/// The place of one request in a cache. One that is damaged or cannot be written costs time and nothing else.
class CacheEntry {
 public:
  /// `command` starts with the compiler. An empty `folder` keeps nothing.
  CacheEntry(const std::filesystem::path& folder, const std::vector<std::string>& command, const std::string& source);

  /// The stored reply, if no file that it came from has changed since.
  std::optional<bundle::Reply> load() const;
  /// Keeps a reply, unless a file that it came from may have changed while it was being made.
  void store(bundle::Reply reply) const;

 private:
  std::string request_;
  std::filesystem::path path_;
  std::filesystem::file_time_type asked_ = std::filesystem::file_time_type::clock::now();
};

}  // namespace treadle::jit
