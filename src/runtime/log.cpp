#include <treadle/log.hpp>

#include <cstdio>
#include <mutex>
#include <utility>

namespace treadle {
namespace {

struct Log {
  std::recursive_mutex mutex;
  LogCallback callback;
};

/// Never destroyed, because devices in statics may log as they close.
Log& the_log() {
  static Log* const log = new Log;
  return *log;
}

}  // namespace

LogCallback set_log(LogCallback callback) {
  std::lock_guard lock(the_log().mutex);
  return std::exchange(the_log().callback, std::move(callback));
}

void log_message(LogLevel level, std::string_view message) {
  std::lock_guard lock(the_log().mutex);
  if (the_log().callback)
    the_log().callback(level, message);
  else
    std::fprintf(stderr, "treadle: %.*s\n", static_cast<int>(message.size()), message.data());
}

}  // namespace treadle
