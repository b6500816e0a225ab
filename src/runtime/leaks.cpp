// TREADLE_LEAKS=1: the buffers that are still alive when the process ends.
#include <fmt/format.h>

#include <cstdio>
#include <map>

#include "runtime/lifetime.hpp"
#include "runtime/queue.hpp"
#include "runtime/system.hpp"

namespace treadle::detail {
namespace {

/// This runs after the destructors of statics, so the log's callback may be gone.
[[gnu::destructor]] void report_leaks() {
  if (std::string_view wanted = system::environment("TREADLE_LEAKS"); wanted.empty() || wanted == "0") return;
  for (const auto& queue : open_queues()) {
    std::map<std::pair<std::string, uint32_t>, std::pair<size_t, size_t>> by_line;
    for (const auto& [bytes, where] : queue->device_pool().live_buffers()) {
      auto& [count, total] = by_line[{where.file, where.line}];
      ++count, total += bytes;
    }
    for (const auto& [where, leak] : by_line)
      std::fputs(fmt::format("treadle: {}:{}: {} {} of {} bytes{} on {} {} never freed\n", where.first, where.second,
                             leak.first, leak.first == 1 ? "buffer" : "buffers", leak.second,
                             leak.first == 1 ? "" : " in all", queue->info.id, leak.first == 1 ? "was" : "were")
                     .c_str(),
                 stderr);
  }
}

}  // namespace
}  // namespace treadle::detail
