#include <treadle/commands.hpp>

#include <algorithm>
#include <ranges>

#include <treadle/device.hpp>
#include <treadle/error.hpp>

#include "runtime/queue.hpp"

namespace treadle {

Commands::Commands(std::shared_ptr<detail::Queue> queue) : queue_(std::move(queue)), recording_(queue_->record()) {}

Commands& Commands::operator=(Commands&& other) noexcept {
  Commands taken(std::move(other));
  queue_.swap(taken.queue_);
  recording_.swap(taken.recording_);
  return *this;
}

Commands::~Commands() {
  if (recording_) queue_->recycle(std::move(recording_));
}

detail::Recording& Commands::open() {
  if (!recording_) throw Error("these commands were moved from");
  if (recording_->last_ticket != 0) queue_->reopen(*recording_);
  return *recording_;
}

Commands::Transaction::Transaction(Commands& commands)
    : recording_(commands.open()), size_(recording_.size()), exceptions_(std::uncaught_exceptions()) {}

Commands::Transaction::~Transaction() {
  if (std::uncaught_exceptions() > exceptions_) recording_.truncate(size_);
  for (size_t index = size_.commands; tied_ && index < recording_.commands.size(); ++index)
    if (auto* launch = std::get_if<detail::Launch>(&recording_.commands[index].action)) launch->tied = true;
}

Device Commands::device() const { return Device(queue_); }

void Commands::launch(const Arguments& arguments, Grid threads) {
  const Transaction whole(*this);
  detail::check_bindings(arguments, *queue_, false);
  threads = detail::settle_grid(arguments, threads);
  recording_->launch(*queue_, arguments, detail::header_for_threads(arguments.info(), threads), threads.shared_bytes);
}

void Commands::dispatch(const Arguments& arguments, const Groups& groups) {
  const Transaction whole(*this);
  detail::check_bindings(arguments, *queue_, false);
  detail::check_device(groups.counts.region(), *queue_, arguments.info().name, "groups");
  Grid grid = detail::settle_grid(arguments, groups.grid);
  recording_->launch(*queue_, arguments, detail::header_for_groups(arguments.info(), grid), grid.shared_bytes,
                     groups.counts.region());
}

void Commands::write_bytes(const AnyBuffer& destination, std::span<const std::byte> values) {
  const Transaction whole(*this);
  detail::check_device(destination.region(), *queue_, "write", "destination");
  detail::check_same_size("write", "values", values.size(), destination.size_bytes());
  recording_->write(*queue_, destination.region(), values);
}

void Commands::copy_bytes(const AnyBuffer& source, const AnyBuffer& destination) {
  const Transaction whole(*this);
  detail::check_device(source.region(), *queue_, "copy", "source");
  detail::check_device(destination.region(), *queue_, "copy", "destination");
  detail::check_same_size("copy", "destination", destination.size_bytes(), source.size_bytes());
  if (source.overlaps(destination)) throw ShapeError("copy", "destination", "overlaps the source");
  recording_->copy(source.region(), destination.region());
}

void Commands::fill_bytes(const AnyBuffer& destination, std::span<const std::byte> value) {
  const Transaction whole(*this);
  detail::check_device(destination.region(), *queue_, "fill", "destination");
  recording_->fill(*queue_, destination.region(), value);
}

void Commands::read_bytes(const AnyBuffer& source, std::span<std::byte> destination) {
  const Transaction whole(*this);
  detail::check_device(source.region(), *queue_, "read", "source");
  detail::check_same_size("read", "destination", destination.size(), source.size_bytes());
  recording_->read(*queue_, source.region(), destination);
}

bool Commands::is_settled(const AnyBuffer& buffer) const {
  if (!recording_) return false;
  const auto& commands = recording_->commands;
  const auto stops = [](const detail::Command& command) {
    const auto* launch = std::get_if<detail::Launch>(&command.action);
    return !launch || !launch->program->admits_early;
  };
  const auto earliest = std::ranges::find_last_if(commands, stops).begin();
  const auto may_run = [&](const detail::Use& use) { return use.command >= earliest - commands.begin(); };
  const detail::Access wanted{buffer.region().address, buffer.region().address + buffer.size_bytes()};
  return earliest != commands.end() &&
         std::ranges::none_of(recording_->uses | std::views::reverse | std::views::take_while(may_run),
                              [&](const detail::Use& use) { return use.writes && use.overlaps(wanted); });
}

AnyBuffer Commands::scratch_bytes(size_t bytes) {
  auto& recording = open();
  detail::Region region = queue_->allocate_region(bytes);
  if (region.storage) recording.kept.push_back(region.storage->allocation);
  return AnyBuffer(std::move(region));
}

Timestamp Commands::timestamp() {
  auto& recording = open();
  Timestamp stamp;
  stamp.queue_ = queue_;
  stamp.recording_ = recording_;
  recording.commands.push_back({detail::Stamp{recording.timestamps}});
  stamp.index_ = recording.timestamps++;
  return stamp;
}

double Timestamp::seconds_since(const Timestamp& earlier) const {
  if (recording_ != earlier.recording_) throw ShapeError("seconds_since", "earlier", "belongs to another recording");
  return queue_->seconds_between(*recording_, earlier.index_, index_);
}

}  // namespace treadle
