#include "runtime/printing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <tuple>
#include <utility>

#include <treadle/debug.hpp>
#include <treadle/log.hpp>

#include "bundle/printing.hpp"

namespace treadle {
namespace {

struct Printer {
  std::recursive_mutex mutex;
  PrintCallback callback;
};

/// Never destroyed, because work may finish while the process exits.
Printer& the_printer() {
  static Printer* const printer = new Printer;
  return *printer;
}

struct Printed {
  abi::Log::Heading heading;
  const bundle::Print* print;
  std::span<const uint32_t> values;

  auto place() const { return std::tie(heading.launch, heading.thread[2], heading.thread[1], heading.thread[0]); }

  std::string text() const try { return bundle::format(*print, values); } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return fmt::format("[cannot print {:?}: {}]\n", print->format, error.what());
  }
};

}  // namespace

PrintCallback set_print(PrintCallback callback) {
  std::lock_guard lock(the_printer().mutex);
  return std::exchange(the_printer().callback, std::move(callback));
}

void detail::print_log(const abi::Log& log, const std::function<const Program&(uint32_t)>& program_of) {
  if (log.used == 0) return;
  std::vector<Printed> all;
  for (size_t at = 0; at < std::min(log.used, abi::Log::capacity);) {
    Printed& printed = all.emplace_back();
    std::memcpy(&printed.heading, log.words + at, sizeof printed.heading);
    at += sizeof printed.heading / sizeof(uint32_t);
    printed.print = &program_of(printed.heading.launch).image.prints.at(printed.heading.print);
    printed.values = {log.words + at, bundle::words_of(*printed.print)};
    at += printed.values.size();
  }
  std::ranges::stable_sort(all, {}, &Printed::place);
  std::string text;
  for (const Printed& printed : all) text += printed.text();

  if (std::lock_guard lock(the_printer().mutex); the_printer().callback) {
    the_printer().callback(text);
  } else {
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  }
  if (log.used >= abi::Log::capacity)
    log_message(LogLevel::warning,
                fmt::format("kernel {} filled a submission's room for printing after {} prints; any more were dropped",
                            program_of(all.back().heading.launch).info.name, all.size()));
}

}  // namespace treadle
