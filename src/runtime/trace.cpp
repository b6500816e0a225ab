#include "runtime/trace.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <map>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>

#include <treadle/error.hpp>
#include <treadle/log.hpp>

#include "bundle/files.hpp"
#include "runtime/system.hpp"

namespace treadle::detail::trace {
namespace {

/// Events go to the file in pieces of this size. Perfetto opens a file that a crash has left with no end.
constexpr size_t flush_bytes = size_t{16} << 10;

class Writer {
 public:
  explicit Writer(std::FILE* file) : file_(file) {
    // A forked child would write a buffer of the C library's a second time.
    std::setvbuf(file_, nullptr, _IONBF, 0);
    text_ = fmt::format(R"([{{"ph":"M","name":"process_name","pid":{},"args":{{"name":"Treadle"}}}})", process_);
  }

  /// A row of slices.
  struct Track {
    size_t number;
    /// For a device, the time at which its last slice ends.
    double end = 0;
  };

  /// Runs `write`, unless the file is closed or belongs to the process that this one was forked from.
  void with_lock(auto write) {
    if (system::process_id() != process_) return;
    std::lock_guard lock(mutex_);
    if (file_) write(*this);
    if (text_.size() >= flush_bytes) flush();
  }

  Track& track(const std::string& name) {
    auto [found, is_new] = tracks_.try_emplace(name, tracks_.size() + 1);
    if (is_new) add(R"("ph":"M","name":"thread_name","tid":{},"args":{{"name":"{}"}})", found->second.number, name);
    return found->second;
  }

  Track& own_track() {
    return track(
        fmt::format("thread {}", threads_.try_emplace(std::this_thread::get_id(), threads_.size()).first->second));
  }

  // Times are rounded before they are subtracted, so that slices which touch do not overlap.
  void add_slice(const Track& track, const Label& label, double begin, double end) {
    const auto first = static_cast<int64_t>(begin * 1e9), last = static_cast<int64_t>(end * 1e9);
    add(R"("ph":"X","name":{},"cat":"{}","tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{{}}})",
        bundle::json_string(label.name), label.category, track.number, first / 1e3, (last - first) / 1e3,
        label.details);
  }

  template <class... Values>
  void add(fmt::format_string<Values&...> members, Values&&... values) {
    text_ += fmt::format(",\n{{\"pid\":{},{}}}", process_, fmt::format(members, values...));
  }

  void close() {
    text_ += "]\n";
    flush();
    std::fclose(std::exchange(file_, nullptr));
  }

  const std::chrono::steady_clock::time_point origin = std::chrono::steady_clock::now();

 private:
  void flush() {
    if (std::fwrite(text_.data(), 1, text_.size(), file_) != text_.size() && !std::exchange(failed_, true))
      std::perror("treadle: cannot write the trace");
    text_.clear();
  }

  std::mutex mutex_;
  std::FILE* file_;
  const uint32_t process_ = system::process_id();
  std::string text_;
  bool failed_ = false;
  std::map<std::string, Track> tracks_;
  std::map<std::thread::id, size_t> threads_;
};

/// Never destroyed, because work may finish while the process exits.
Writer* writer = nullptr;

/// This runs after the destructors of statics, and so after the last work.
[[gnu::destructor]] void finish_trace() {
  if (writer) writer->with_lock([](Writer& open) { open.close(); });
}

bool on_host(const Range& range) { return !range.memory || range.memory->host; }

}  // namespace

bool start() {
  std::string path(system::environment("TREADLE_TRACE"));
  if (path.empty()) return false;
  if (size_t at = path.find("%p"); at != path.npos) path.replace(at, 2, std::to_string(system::process_id()));
  if (std::FILE* file = open_file(path, /*writing=*/true))
    writer = new Writer(file);
  else
    log_message(LogLevel::warning,
                fmt::format("cannot write the trace {}: {}", path, std::generic_category().message(errno)));
  return writer != nullptr;
}

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now() - writer->origin).count(); }

Label label_of(const Program& program, const std::byte* block) {
  return {program.info.name, "launch",
          fmt::format(R"("groups":"{}","group_size":"{}","form":{})",
                      fmt::join(reinterpret_cast<const abi::Header*>(block)->group_count, "x"),
                      fmt::join(program.info.group_size, "x"), bundle::json_string(program.image.profile))};
}

Label label_of(const Command& command, Script& script) {
  const auto moving = [](const char* name, const Range& to) {
    return Label{name, "copy", fmt::format(R"("bytes":{})", to.bytes)};
  };
  if (const auto* launch = std::get_if<Launch>(&command.action))
    return label_of(*launch->program, script.block(launch->block));
  if (const auto* fill = std::get_if<Fill>(&command.action)) return moving("fill", fill->destination);
  const auto& [from, to] = std::get<Copy>(command.action);
  return moving(on_host(from) == on_host(to) ? "copy" : on_host(from) ? "upload" : "download", to);
}

void add_slice(const Label& label, double begin) {
  writer->with_lock([&, end = now()](Writer& open) { open.add_slice(open.own_track(), label, begin, end); });
}

void add_script(const std::string& device, Backend& backend, Script& script, double submitted) try {
  writer->with_lock([&](Writer& open) {
    Writer::Track& track = open.track(device);
    const double origin = track.end = std::max(track.end, submitted);
    const Command* waiting = nullptr;
    for (const Command& command : script.commands) {
      const auto* stamp = std::get_if<Stamp>(&command.action);
      if (!stamp) waiting = &command;
      if (!stamp || !waiting) continue;
      const double end = std::max(track.end, origin + backend.seconds_between(script, 0, stamp->index));
      open.add_slice(track, label_of(*std::exchange(waiting, nullptr), script), std::exchange(track.end, end), end);
    }
  });
} catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): a device with no clock leaves its track empty
}

void add_memory(const std::string& device, size_t in_use, size_t reserved) {
  writer->with_lock([&](Writer& open) {
    open.add(R"("ph":"C","name":"{} memory","ts":{:.3f},"args":{{"in use":{},"reserved":{}}})", device, now() * 1e6,
             in_use, reserved);
  });
}

}  // namespace treadle::detail::trace
