#include "orchestrate/cross_check.hpp"

#include <fmt/format.h>

#include <atomic>
#include <charconv>
#include <mutex>
#include <random>
#include <ranges>
#include <set>

#include <treadle/log.hpp>

#include "runtime/system.hpp"

namespace treadle {
namespace {

enum class Checking : uint8_t { unknown, off, on };
std::atomic<Checking> checking = Checking::unknown;

struct CheckSettings {
  std::mutex mutex;
  std::optional<CrossCheck> check;
  std::set<const detail::Program*> seen;
  std::set<std::string> logged;
  /// At random, since a fixed stride could fall in step with a loop and miss some of its launches.
  std::minstd_rand random;
};

/// Never destroyed, so that the destructors of other statics may still submit.
CheckSettings& check_settings() {
  static CheckSettings* const instance =
      (system::on_fork([] { check_settings().mutex.lock(); }, [] { check_settings().mutex.unlock(); },
                       [] { check_settings().mutex.unlock(); }),
       new CheckSettings);
  return *instance;
}

/// Reads `word` if it is `name=NUMBER`, with a number from 0 to `most`.
template <class T>
std::optional<T> setting(std::string_view word, std::string_view name, T most) {
  if (!word.starts_with(std::string(name) + "=")) return {};
  const std::string_view number = word.substr(name.size() + 1);
  T value{};
  const auto [end, error] = std::from_chars(number.begin(), number.end(), value);
  if (error != std::errc() || end != number.end() || !(value >= 0 && value <= most))
    throw Error(fmt::format("TREADLE_VALIDATE: {} must be a number from 0 to {}, not '{}'", name, most, number));
  return value;
}

std::string describe(const Difference& difference, const char* source) {
  // As few digits as tell the number from its neighbours.
  const auto number = [](long double value) {
    if (value == std::trunc(value) && std::abs(value) < 0x1p64L) return fmt::format("{:.0f}", value);
    const auto narrow = static_cast<float>(value);
    return narrow == value ? fmt::to_string(narrow) : fmt::to_string(static_cast<double>(value));
  };
  const auto one = [&](const Discrepancy& at) {
    return fmt::format("{}[{}]{} = {} where {} has {}{}", difference.argument, at.index, at.member, number(at.actual),
                       source, number(at.expected), at.ulp == UINT64_MAX ? "" : fmt::format(" ({} ULP)", at.ulp));
  };
  return fmt::format("{} of {} elements of {}; first {}; worst {}", difference.count, difference.size,
                     difference.argument, one(difference.first), one(difference.worst));
}

}  // namespace

std::string CheckReport::summary() const {
  if (verdict == Verdict::agrees) return "agrees";
  if (verdict == Verdict::not_comparable) return "not comparable: " + reason;
  const bool repeated = verdict == Verdict::unrepeatable;
  std::string text = repeated ? "differs from one run to the next" : "differs from the CPU";
  if (!reason.empty()) text += ": " + reason;
  for (const Difference& difference : differences)
    text += "\n  " + describe(difference, repeated ? "the first run" : "the CPU");
  return text;
}

std::string CheckReport::text() const { return fmt::format("kernel {} on {}: {}", kernel, device, summary()); }

std::optional<CrossCheck> CrossCheck::parse(std::string_view text) {
  if (text.empty() || text == "0" || text == "off") return {};
  CrossCheck check;
  for (const auto part : std::views::split(text, ',')) {
    const std::string_view word(part);
    const bool is_first = word.data() == text.data();
    if (is_first && (word == "1" || word == "on" || word == "development"))
      check = development();
    else if (is_first && word == "testing")
      check = testing();
    else if (is_first && word == "production")
      check = production();
    else if (const auto share = setting(word, "share", 1.0))
      check.share = *share;
    else if (const auto repeats = setting(word, "repeats", 100))
      check.repeats = *repeats;
    else if (const auto tolerance = setting(word, "tolerance", 1.0))
      check.tolerance = tolerance;
    else
      throw Error(
          fmt::format("TREADLE_VALIDATE has '{}'; it takes development, testing or production, and then any of "
                      "share=, repeats= and tolerance=, with commas between",
                      word));
  }
  return check;
}

void set_cross_check(std::optional<CrossCheck> check) {
  if (check && !(check->share >= 0 && check->share <= 1)) throw Error("a cross-check's share must be from 0 to 1");
  if (check && !(check->tolerance.value_or(0) >= 0)) throw Error("a cross-check's tolerance must not be negative");
  CheckSettings& settings = check_settings();
  std::lock_guard lock(settings.mutex);
  settings.check = std::move(check);
  settings.seen.clear();
  settings.logged.clear();
  checking = settings.check ? Checking::on : Checking::off;
}

std::optional<CrossCheck> cross_check() {
  if (!detail::is_cross_checking()) return {};
  std::lock_guard lock(check_settings().mutex);
  return check_settings().check;
}

bool detail::is_cross_checking() {
  if (const Checking known = checking; known != Checking::unknown) return known == Checking::on;
  auto check = CrossCheck::parse(system::environment("TREADLE_VALIDATE"));
  std::lock_guard lock(check_settings().mutex);
  if (checking == Checking::unknown) {
    check_settings().check = check;
    checking = check ? Checking::on : Checking::off;
  }
  return checking == Checking::on;
}

bool detail::is_sampled(const Program& program, double share) {
  CheckSettings& settings = check_settings();
  std::lock_guard lock(settings.mutex);
  return settings.seen.insert(&program).second || std::bernoulli_distribution(share)(settings.random);
}

void detail::deliver(const CrossCheck& check, const CheckReport& report) {
  std::unique_lock lock(check_settings().mutex);
  if (check.on_report) return check.on_report(report);
  if (report.verdict == CheckReport::Verdict::agrees || (report.is_wrong() && check.throws)) return;
  if (!report.is_wrong() && !check_settings().logged.insert(report.text()).second) return;
  lock.unlock();
  log_message(LogLevel::warning, report.text());
}

}  // namespace treadle
