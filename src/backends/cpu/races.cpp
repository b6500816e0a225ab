#include "backends/cpu/races.hpp"

#include <algorithm>
#include <utility>

#include <treadle/log.hpp>

#include "runtime/blocks.hpp"

namespace treadle::detail {
namespace {

constexpr size_t page_cells = 256;

/// The most memory that the history of buffers may take.
constexpr size_t most_history_bytes = size_t{1} << 30;

}  // namespace

RaceCheck::RaceCheck(const Program& program, const std::byte* block, std::span<const std::byte> shared)
    : program_(program), group_threads_(threads_in_group(program.info)), shared_(shared) {
  for (const bundle::Site& site : program.image.sites)
    if (site.bytes != 0) grain_ = std::min<size_t>(grain_, site.bytes);
  for (const BufferInfo& buffer : program.info.buffers) {
    const abi::Span span = span_in(block, buffer);
    if (buffer.writes) written_.emplace_back(span.address, span.count * buffer.element_size);
  }
}

void RaceCheck::start_group() {
  group_time_ = barrier_time_ = ++time_;
  shared_cells_.assign(shared_.size() / grain_ + 1, {});
}

void RaceCheck::pass_fence(uint32_t thread) {
  thread_fences_[thread] = ++time_;
  group_fences_[thread / group_threads_] = barrier_time_;
}

RaceCheck::Cell* RaceCheck::cell_at(const std::byte* address) {
  const auto at = reinterpret_cast<uint64_t>(address);
  if (uint64_t offset = at - reinterpret_cast<uint64_t>(shared_.data()); offset < shared_.size())
    return &shared_cells_[offset / grain_];
  // By address, since a buffer that is only read may be the same memory as one that is written.
  if (std::ranges::none_of(written_, [&](const auto& range) { return at - range.first < range.second; }))
    return nullptr;
  const uint64_t page = at / grain_ / page_cells;
  if (pages_.size() * page_cells * sizeof(Cell) >= most_history_bytes && !pages_.contains(page)) {
    if (!std::exchange(full_, true))
      log_message(LogLevel::warning, "kernel " + program_.info.name + " writes too much to check for races: only its " +
                                         "workgroup memory and the first part of its buffers are checked");
    return nullptr;
  }
  return &pages_.try_emplace(page, page_cells).first->second[at / grain_ % page_cells];
}

bool RaceCheck::conflicts(const Mark& earlier, const Mark& later) const {
  if (earlier.site == 0 || earlier.thread == later.thread) return false;
  if (group_time_ <= earlier.time && earlier.time < barrier_time_) return false;
  if (program_.image.sites[earlier.site - 1].atomic && program_.image.sites[later.site - 1].atomic) return false;
  const auto published = [&](const auto& fences, uint32_t by) {
    const auto fence = fences.find(by);
    return fence != fences.end() && earlier.time < fence->second;
  };
  return !published(thread_fences_, earlier.thread) && !published(group_fences_, earlier.thread / group_threads_);
}

/// Gives the earlier access that `mark` races with.
std::optional<RaceCheck::Mark> RaceCheck::update(Cell& cell, const Mark& mark, std::span<const std::byte> bytes) const {
  const bundle::Site& site = program_.image.sites[mark.site - 1];
  auto& [latest, other] = cell.reads;
  if (site.kind == bundle::Site::Kind::read) {
    // A read by an earlier group is the one that no barrier can put in order.
    if (latest.thread != mark.thread && (other.site == 0 || other.time >= group_time_)) other = latest;
    latest = mark;
    return conflicts(cell.write, mark) ? std::optional(cell.write) : std::nullopt;
  }
  // Threads that store the same value, as when they raise a flag, may do so in any order.
  const bool repeats = !site.atomic && std::ranges::equal(bytes, std::span(cell.written).first(bytes.size()));
  for (const Mark& earlier : {repeats ? Mark{} : cell.write, latest, other})
    if (conflicts(earlier, mark)) return earlier;
  cell.write = mark;
  std::ranges::copy(bytes, cell.written.begin());
  return std::nullopt;
}

std::optional<abi::Fault> RaceCheck::access(uint32_t thread, uint32_t site, const std::byte* address, int64_t offset) {
  for (size_t at = 0; !found_ && at < program_.image.sites[site - 1].bytes; at += grain_) {
    Cell* cell = cell_at(address + at);
    const std::optional<Mark> earlier =
        cell ? update(*cell, {site, thread, time_}, {address + at, grain_}) : std::nullopt;
    found_ = earlier.has_value();
    if (found_)
      return abi::Fault{.site = site,
                        .offset = int64_t{earlier->site} << abi::offset_bits | offset,
                        .size = uint64_t{earlier->thread} << 32 | thread};
  }
  return std::nullopt;
}

}  // namespace treadle::detail
