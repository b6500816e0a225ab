// Replies kept between runs, so that a source seen before is not read again.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "bundle/reply.hpp"

namespace treadle::bundle {

/// The place of one request in a cache. One that is damaged or cannot be written costs time and nothing else.
class CacheEntry {
 public:
  /// `request` holds all that the reply depends on, apart from the files that it lists. An empty `folder` keeps
  /// nothing.
  CacheEntry(const std::filesystem::path& folder, std::string request);

  /// The stored reply, if no file that it came from has changed since.
  std::optional<Reply> load() const;
  /// Keeps a reply, unless a file that it came from may have changed while it was being made.
  void store(Reply reply) const;

 private:
  std::string request_;
  std::filesystem::path path_;
  std::filesystem::file_time_type asked_ = std::filesystem::file_time_type::clock::now();
};

}  // namespace treadle::bundle
