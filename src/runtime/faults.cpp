#include "runtime/faults.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include <treadle/log.hpp>

namespace treadle {

AssertionFailed::AssertionFailed(std::string kernel, std::string condition, SourceLine where,
                                 std::array<uint32_t, 3> thread)
    : Error(fmt::format("{}:{}: kernel {} failed the assertion `{}` in thread ({})", where.file, where.line, kernel,
                        condition, fmt::join(thread, ", "))),
      kernel(std::move(kernel)),
      condition(std::move(condition)),
      where(std::move(where)),
      thread(thread) {}

static std::string describe_race(const DataRace::Access& first, const DataRace::Access& second) {
  const auto told = [](const DataRace::Access& access) {
    return fmt::format("thread {} of group {} {} it at {}:{}", access.thread, access.group,
                       access.writes ? "writes" : "reads", access.where.file, access.where.line);
  };
  return fmt::format("{}, and {}, {}", told(first), told(second),
                     first.group == second.group ? "with no barrier between" : "and nothing orders two groups");
}

DataRace::DataRace(std::string kernel, std::string memory, uint64_t index, Access first, Access second)
    : Error(fmt::format("kernel {} has a race on {}[{}]: {}", kernel, memory, index, describe_race(first, second))),
      kernel(std::move(kernel)),
      memory(std::move(memory)),
      index(index),
      first(std::move(first)),
      second(std::move(second)) {}

}  // namespace treadle

namespace treadle::detail {
namespace {

/// A loop that faults each time round, unwatched, must not fill the memory: later faults join the last of this many.
constexpr size_t most_sources = 16;

/// The report of `check_index` has the value as its offset, and the position in the upper half of its size.
OutOfBounds describe_bad_index(const std::string& kernel, const bundle::Site& site, const abi::Fault& fault) {
  OutOfBounds error(kernel, site.name + "[" + std::to_string(fault.size >> 32) + "]", fault.offset,
                    static_cast<uint32_t>(fault.size), site.where.file, site.where.line);
  static_cast<Error&>(error) = Error("kernel " + kernel + ": " + error.argument + " is " + std::to_string(error.index) +
                                     ", which is out of range for a size of " + std::to_string(error.size));
  return error;
}

/// `RaceCheck::access` says how a race is packed.
DataRace unpack_race(const Program& program, const abi::Fault& fault) {
  const auto [x, y, z] = program.info.group_size;
  const auto access = [&](const bundle::Site& site, uint32_t thread) {
    return DataRace::Access{site.where, site.kind == bundle::Site::Kind::write, thread / (x * y * z),
                            thread % (x * y * z)};
  };
  const bundle::Site &first = program.image.sites.at((fault.offset >> abi::offset_bits) - 1),
                     &second = program.image.sites.at(fault.site - 1);
  return {program.info.name, second.name, (fault.offset & abi::offset_mask) / second.element_size,
          access(first, fault.size >> 32), access(second, fault.size)};
}

std::variant<OutOfBounds, AssertionFailed, DataRace> error_of(const Program& program, const abi::Fault& fault) {
  const bundle::Site& site = program.image.sites.at(fault.site - 1);
  if (site.kind == bundle::Site::Kind::assertion)
    return AssertionFailed(program.info.name, site.name, site.where,
                           {static_cast<uint32_t>(fault.size >> 32), static_cast<uint32_t>(fault.size),
                            static_cast<uint32_t>(fault.offset)});
  if (site.kind != bundle::Site::Kind::bounds) return unpack_race(program, fault);
  if (site.element_size == 0) return describe_bad_index(program.info.name, site, fault);
  int64_t size = site.element_size;
  int64_t index = fault.offset / size - (fault.offset % size < 0);
  return OutOfBounds(program.info.name, site.name, index, fault.size / size, site.where.file, site.where.line);
}

}  // namespace

void throw_fault(const Program& program, const abi::Fault& fault) {
  FaultReport report(program, fault);
  report.reported = true;
  report.raise();
}

FaultReport::FaultReport(const Program& program, const abi::Fault& fault) : error(error_of(program, fault)) {}

FaultReport::~FaultReport() {
  if (reported) return;
  const char* message = std::visit([](const Error& any) { return any.what(); }, error);
  try {
    log_message(LogLevel::warning, std::string("nothing waited for this fault: ") + message);
  } catch (const std::bad_alloc&) {
    log_message(LogLevel::warning, message);
  }
}

void FaultReport::raise() const {
  std::visit([](const auto& kind) { throw auto(kind); }, error);
  std::unreachable();
}

void Taint::spread(const std::shared_ptr<FaultReport>& report, std::span<const Use> uses) {
  forget_reported();
  auto source = std::ranges::find(sources_, report, &Source::report);
  if (source == sources_.end()) {
    if (sources_.size() < most_sources) sources_.push_back({report, {}});
    source = sources_.end() - 1;
  }
  std::erase_if(source->stains, [](const Stain& stain) { return stain.allocation.expired(); });
  for (const Use& use : uses) {
    auto covers = [&](const Stain& stain) { return stain.access.begin <= use.begin && use.end <= stain.access.end; };
    if (use.writes && std::ranges::none_of(source->stains, covers)) source->stains.push_back({use, use.allocation});
  }
}

std::shared_ptr<FaultReport> Taint::read_by(std::span<const Use> uses) {
  forget_reported();
  for (const Source& source : sources_)
    for (const Stain& stain : source.stains)
      for (const Use& use : uses)
        if (use.reads && use.overlaps(stain.access) && !stain.allocation.expired()) return source.report;
  return nullptr;
}

std::shared_ptr<FaultReport> Taint::oldest() {
  forget_reported();
  return sources_.empty() ? nullptr : sources_.front().report;
}

void Taint::forget_reported() {
  std::erase_if(sources_, [](const Source& source) { return source.report->reported.load(); });
}

}  // namespace treadle::detail
