#include "runtime/faults.hpp"

#include <algorithm>

#include <treadle/log.hpp>

namespace treadle::detail {
namespace {

/// A loop that faults each time round, unwatched, must not fill the memory: later faults join the last of this many.
constexpr size_t most_sources = 16;

}  // namespace

OutOfBounds describe_fault(const Program& program, const abi::Fault& fault) {
  const bundle::Site& site = program.image.sites.at(fault.site - 1);
  int64_t size = std::max<int64_t>(site.element_size, 1);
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
