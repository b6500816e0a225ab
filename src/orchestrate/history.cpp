#include "orchestrate/history.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <iomanip>
#include <sstream>

#include <treadle/error.hpp>

#include "bundle/files.hpp"
#include "runtime/system.hpp"

namespace treadle::detail {
namespace {

// After this word and the version, each device has a line, and then one for each point. "end" shows that it is whole.
constexpr std::string_view ledger_format = "treadle-costs-1";

bool read_point(std::istream& in, CostCurve& curve) {
  CostCurve::Point point;
  in >> point.load.size >> point.load.moved >> point.runs >> point.elsewhere >> point.trial >> point.peak;
  for (double& seconds : point.recent) in >> seconds;
  const std::span known = std::span(point.recent).first(std::min<size_t>(point.runs, point.recent.size()));
  if (!in || point.load.size < 1 || point.load.moved < 0 || known.empty() || std::ranges::min(known) <= 0) return false;
  return curve.points.emplace(CostCurve::level_of(point.load.size), point).second;
}

std::map<std::string, Knowledge> parse_ledger(const std::string& text, size_t version) {
  std::istringstream in(text);
  in.imbue(std::locale::classic());
  std::map<std::string, Knowledge> devices;
  std::string word, name;
  size_t written_for = 0;
  if (!(in >> word >> written_for) || word != ledger_format || written_for != version) return {};
  while (in >> word && word != "end") {
    if (word == "device" && in >> std::quoted(name))
      in >> std::quoted(devices[name].hardware) >> devices[name].start_seconds >> devices[name].seconds_per_byte;
    else if (word != "point" || !read_point(in, devices[name].curve))
      return {};
  }
  if (!in) devices.clear();
  return devices;
}

}  // namespace

Ledger::Ledger(const std::filesystem::path& folder, const std::string& subject, size_t version) : version_(version) {
  if (folder.empty()) return;
  // Machines may share a home folder, and a process may be given only some of the cores.
  const std::string key = fmt::format("{} {} {}", system::cpu_name(), system::core_count(), subject);
  path_ = folder / fmt::format("{:016x}.txt", std::hash<std::string>()(key));
  try {
    if (std::error_code ignored; std::filesystem::exists(path_, ignored))
      devices = parse_ledger(read_file(path_), version);
  } catch (const Error&) {
    devices.clear();
  }
}

void Ledger::save() const try {
  if (path_.empty()) return;
  std::ostringstream out;
  out << fmt::format("{} {}\n", ledger_format, version_);
  for (const auto& [name, known] : devices) {
    out << "device " << std::quoted(name) << ' ' << std::quoted(known.hardware)
        << fmt::format(" {} {}\n", known.start_seconds, known.seconds_per_byte);
    for (const auto& [level, point] : known.curve.points)
      out << fmt::format("point {} {} {} {} {} {} {}\n", point.load.size, point.load.moved, point.runs, point.elsewhere,
                         point.trial, point.peak, fmt::join(point.recent, " "));
  }
  out << "end\n";
  std::error_code ignored;
  std::filesystem::create_directories(path_.parent_path(), ignored);
  write_file(path_, out.view());
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a folder may well be read-only, or memory short
}

std::filesystem::path history_folder(const std::optional<std::string>& chosen) {
  if (chosen) return *chosen;
  if (std::getenv("TREADLE_HISTORY")) return system::environment("TREADLE_HISTORY");
  const std::filesystem::path caches = system::cache_folder();
  return caches.empty() ? caches : caches / "costs";
}

}  // namespace treadle::detail
