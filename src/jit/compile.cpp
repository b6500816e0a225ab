#include <treadle/compile.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <treadle/error.hpp>
#include <treadle/log.hpp>

#include "bundle/bundle.hpp"
#include "bundle/files.hpp"
#include "bundle/reply_cache.hpp"
#include "jit/process.hpp"
#include "runtime/system.hpp"

namespace treadle {
namespace {

std::filesystem::path default_cache() {
  if (const char* chosen = std::getenv("TREADLE_CACHE_DIR")) return chosen;
  const std::filesystem::path caches = system::cache_folder();
  return caches.empty() ? caches : caches / "kernels";
}

std::vector<std::string> command_for(Language language, const std::string& entry, const CompileOptions& options,
                                     const std::filesystem::path& cache) {
  std::vector<std::string> words{jit::compiler_path(), "--reply"};
  auto add = [&](std::string_view option, std::string_view value) {
    if (!value.empty()) words.push_back(fmt::format("--{}={}", option, value));
  };
  add("language", name_of(language));
  add("entry", entry);
  add("cache", cache.native());
  for (const std::string& path : options.include_paths) add("include", path);
  for (const std::string& definition : options.definitions) add("define", definition);
  for (const std::string& backend : options.backends) add("backend", backend);
  for (const auto& [name, value] : options.constants) add("constant", fmt::format("{}={}", name, value));
  if (options.group_size) add("group", fmt::to_string(fmt::join(*options.group_size, ",")));
  if (options.debug) words.emplace_back("--debug");
  words.insert(words.end(), {"--", options.name});
  return words;
}

// The command starts with the compiler, whose size and time stand for its bytes.
std::string request_for(const std::vector<std::string>& command, const std::string& source) {
  namespace fs = std::filesystem;
  std::error_code absent;
  std::string request =
      fmt::format("{} {} {}", fs::file_size(command[0], absent),
                  static_cast<int64_t>(fs::last_write_time(command[0], absent).time_since_epoch().count()),
                  fs::current_path(absent).string());
  for (const std::string& word : command) request += '\0' + word;
  return request + '\0' + source;
}

Module module_of(bundle::Reply reply, const std::string& origin) {
  if (const auto& parts = reply.unsupported; parts.size() == 4)
    throw Unsupported(parts[0], parts[1], parts[2], parts[3]);
  if (reply.bundle.empty()) throw CompileError(reply.messages);
  if (!reply.messages.empty())
    log_message(LogLevel::warning, reply.messages.substr(0, reply.messages.find_last_not_of('\n') + 1));
  return Module::from_bytes(std::move(reply.bundle), origin);
}

}  // namespace

// What follows a future that has finished runs at once, so those steps may hold references.
Future<Module> compile(std::string source, Language language, const std::string& entry, const CompileOptions& options) {
  std::string origin = options.name;
  if (bundle::is_bundle(source) && entry.empty() && options.constants.empty())
    return Future<>().then([&] { return Module::from_bytes(std::move(source), origin); });

  std::filesystem::path folder = options.cache.value_or(default_cache());
  std::vector<std::string> command = command_for(language, entry, options, folder);
  bundle::CacheEntry cached(folder, request_for(command, source));
  if (auto reply = cached.load()) return Future<>().then([&] { return module_of(std::move(*reply), origin); });

  auto process = std::make_shared<jit::Process>(std::move(command), std::move(source));
  return Future<>(process).then([process, cached = std::move(cached), origin] {
    std::optional<bundle::Reply> reply = bundle::read_reply(process->output);
    if (!reply) throw CompileError(origin + " was not compiled: " + process->report);
    if (!reply->bundle.empty()) cached.store(*reply);
    return module_of(std::move(*reply), origin);
  });
}

Future<Module> compile_file(const std::filesystem::path& file, Language language, const std::string& entry,
                            CompileOptions options) {
  options.name = file;
  return compile(read_file(file), language, entry, options);
}

}  // namespace treadle
