#include "runtime/faults.hpp"

#include <algorithm>

#include <treadle/log.hpp>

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

}  // namespace

OutOfBounds describe_fault(const Program& program, const abi::Fault& fault) {
  const bundle::Site& site = program.image.sites.at(fault.site - 1);
  if (site.element_size == 0) return describe_bad_index(program.info.name, site, fault);
  int64_t size = site.element_size;
  int64_t index = fault.offset / size - (fault.offset % size < 0);
  return {program.info.name, site.name, index, fault.size / size, site.where.file, site.where.line};
}

FaultReport::~FaultReport() {
  if (!reported) log_message(LogLevel::warning, std::string("nothing waited for this fault: ") + error.what());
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
