#include "cluster/lane.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <treadle/log.hpp>

namespace treadle::remote {
namespace {

using namespace std::chrono_literals;

/// How long a cancellation or a timeout may go unnoticed.
constexpr auto tick = 50ms;
/// How often an idle worker is asked whether it is there, so that its replacement is warm before it is needed.
constexpr auto heartbeat = 2s;
/// A message costs each side about half a millisecond, which is 2.5% of the longer batch and a quarter of the shorter.
constexpr Seconds longest_batch = 20ms, shortest_batch = 2ms;
/// In a large pool the longer batch grows by this for each worker, to keep messages to half a core of the driver.
constexpr Seconds batch_per_worker = 1ms;
/// Behind work that takes longer, a piece had better wait for whichever worker is free first.
constexpr Seconds longest_wait_ahead = 100ms;
/// Larger messages are no cheaper by the byte, and Ray's transport refuses those of 512 MiB.
constexpr size_t usual_message_bytes = size_t{4} << 20, most_message_bytes = size_t{500} << 20;

}  // namespace

std::future<void> Lane::open() {
  auto opened = opened_.get_future();
  thread_ = std::jthread([this](const std::stop_token& closing) { serve(closing); });
  return opened;
}

WorkerInfo Lane::info() const {
  std::lock_guard lock(mutex_);
  return info_;
}

void Lane::serve(const std::stop_token& closing) {
  const auto began = Clock::now();
  const auto in_time = [&] { return Clock::now() - began < shift_.options.start_timeout; };
  if (const auto problem = start(closing, in_time); !problem) {
    opened_.set_value();
    for (work(closing); !closing.stop_requested(); work(closing)) await_replacement(closing);
    finish();
  } else if (in_time()) {
    opened_.set_exception(std::make_exception_ptr(Error("a worker could not start: " + *problem)));
  } else {
    opened_.set_exception(std::make_exception_ptr(TimedOut(
        fmt::format("a worker did not start within {} s; others may hold its resources, or its node may lack a library",
                    shift_.options.start_timeout.count()))));
  }
  actor_.reset();
}

// Has the actor make its operation. Gives the problem if it does not.
std::optional<std::string> Lane::start(const std::stop_token& closing, const std::function<bool()>& keep_waiting) {
  const auto reply = actor_->send(encode(Request{Request::Kind::start}, shift_.setup));
  while (!reply->wait(tick))
    if (closing.stop_requested() || !keep_waiting()) return "it has not answered";
  Report report{.error = "its process died"};
  reply->read([&](std::string_view bytes) { report = Decoder(bytes).next<Report>(); },
              [&](std::string_view refusal) { report.error = refusal; });
  if (!report.ready) return report.error;
  if (report.gpu >= 0 && report.device == "cpu")
    log_message(LogLevel::warning,
                fmt::format("Ray gave a worker GPU {} of {}, which no back end finds; it uses the CPU", report.gpu,
                            report.host));
  note(report, 0);
  return {};
}

// Ray restarts the actor when and where it can, and fails requests until then.
void Lane::await_replacement(const std::stop_token& closing) {
  {
    std::lock_guard lock(mutex_);
    info_.ready = false;
  }
  log_message(LogLevel::warning,
              fmt::format("worker {} of {} is being replaced, and what it held is lost", index_, shift_.setup.recipe));
  const auto began = Clock::now();
  std::optional<std::string> problem = "its process died";
  const auto watch = [&] {
    if (const Seconds limit = shift_.options.start_timeout; Clock::now() - began >= limit)
      shift_.backlog.note_absent(index_,
                                 fmt::format("its worker was not back within {} s: {}", limit.count(), *problem));
    return true;
  };
  while (!closing.stop_requested() && (problem = start(closing, watch))) watch(), std::this_thread::sleep_for(2 * tick);
  shift_.backlog.note_present(index_);
}

// Returns when the pool closes or the worker is lost.
void Lane::work(const std::stop_token& closing) {
  while (!closing.stop_requested()) {
    fill();
    if (flights_.empty()) continue;
    Flight& oldest = flights_.front();
    if (!(oldest.reply->wait(tick) ? receive(oldest) : supervise(oldest))) break;
  }
  abandon();
}

void Lane::finish() {
  if (!info().ready) return;
  actor_->send(encode(Request{Request::Kind::stop, sent_}));
  const auto reply = actor_->send(encode(Request{Request::Kind::close}));
  for (const auto began = Clock::now(); !reply->wait(tick) && Clock::now() - began < shift_.options.grace;) continue;
}

// A second piece waits at the worker, so that it works while messages travel.
void Lane::fill() {
  if (flights_.empty()) {
    std::optional<Piece> piece = shift_.backlog.take(index_, appetite_, heartbeat);
    // A suspect must not be blamed for a worker that was dead already.
    if (piece && piece->suspect && Clock::now() - heard_ > tick) shift_.backlog.put_back({&*piece, 1}), piece.reset();
    send(piece.value_or(Piece{}));
  }
  if (flights_.size() != 1 || item_time_ == Seconds::zero()) return;
  const Flight& only = flights_.front();
  if (!only.piece.call || only.piece.runs_alone() || only.piece.count * item_time_ > longest_wait_ahead ||
      Clock::now() - only.began > longest_wait_ahead)
    return;
  if (const auto piece = shift_.backlog.take_ahead(appetite_)) send(*piece);
}

void Lane::send(const Piece& piece) {
  Encoder to;
  to(Request{Request::Kind::run, ++sent_, piece.count, piece.keyed});
  const auto write = [&](Items& items) {
    for (size_t item = piece.first; item < piece.first + piece.count; ++item) items.write_input(item, to);
  };
  if (piece.call && !piece.call->with_items(0, write)) return;
  const std::string bytes = to.take();
  if (bytes.size() <= most_message_bytes) {
    const auto now = Clock::now();
    flights_.push_back({piece, actor_->send(bytes), bytes.size(), piece.suspect || now - heard_ <= tick, now});
  } else if (piece.count == 1) {
    piece.fail(fmt::format("it is {} bytes long, and the limit is {}", bytes.size(), most_message_bytes));
  } else {
    const size_t half = piece.count / 2;
    shift_.backlog.put_back(std::array{piece.part(0, half), piece.part(half, piece.count - half)});
  }
}

// Stops a run that is overdue or no longer wanted. False if the worker would not stop, and was killed.
bool Lane::supervise(Flight& flight) {
  if (!flight.piece.call) return true;
  const auto now = Clock::now();
  if (flight.stopped) return now - *flight.stopped < shift_.options.grace || (actor_->restart(), false);
  const auto& limit = shift_.options.item_timeout;
  if (limit && now - flight.began > *limit + (flight.piece.count - 1) * item_time_)
    flight.fault = fmt::format("it ran for more than {} s", limit->count());
  if (!flight.fault.empty() || flight.piece.call->ready()) {
    // The worker may have begun with the later piece, so that is stopped too, and will be sent again.
    actor_->send(encode(Request{Request::Kind::stop, sent_}));
    flight.stopped = now;
  }
  return true;
}

// False if the worker has no operation any more.
bool Lane::receive(Flight& flight) {
  std::optional<Report> report;
  const auto read = [&](std::string_view bytes) {
    Decoder from(bytes);
    report = from.next<Report>();
    if (!report->error.empty()) flight.fault = report->error;
    if (!report->ready && report->setbacks.empty()) return;
    note(*report, flight.piece.count - report->setbacks.size());
    if (flight.piece.call) settle(flight, *report, from);
    if (flight.piece.call && report->setbacks.empty())
      learn(flight.piece.count, report->seconds, std::max(flight.bytes, bytes.size()));
    flights_.pop_front();
    if (!flights_.empty()) flights_.front().began = Clock::now();
  };
  flight.reply->read(read, [&](std::string_view refusal) { flight.fault = refusal; });
  if (!report && flight.fault.empty()) flight.fault = "its worker died";
  return report && report->ready;
}

void Lane::settle(const Flight& flight, const Report& report, Decoder& outputs) {
  const Piece& piece = flight.piece;
  const std::vector<Setback>& setbacks = report.setbacks;
  const auto read = [&](Items& items) {
    auto skipped = setbacks.begin();
    for (size_t item = 0; item < piece.count; ++item)
      if (skipped != setbacks.end() && skipped->item == item)
        ++skipped;
      else
        items.read_output(piece.first + item, outputs);
  };
  if (!piece.call->with_items(piece.count - setbacks.size(), read)) return;

  using enum Setback::Kind;
  const auto stopped_together = [](const Setback& a, const Setback& b) {
    return a.kind == stopped && b.kind == stopped && a.item + 1 == b.item;
  };
  std::vector<Piece> again;
  for (const auto run : setbacks | std::views::chunk_by(stopped_together)) {
    const Setback& setback = run.front();
    Piece part = piece.part(setback.item, run.size());
    const bool movable = setback.kind == too_large && !piece.worker;
    if (movable) part.worker = shift_.worker_with_room(setback.bytes);
    if (setback.kind == stopped) {
      const bool at_fault = !flight.fault.empty();
      part.suspect |= at_fault;
      retry(part, flight.fault, at_fault && piece.count == 1, again);
    } else if (setback.kind == threw && !piece.keyed) {
      retry(part, setback.cause, true, again);
    } else if (movable && part.worker) {
      again.push_back(part);
    } else {
      part.fail(setback.cause);
    }
  }
  shift_.backlog.put_back(again);
}

// Adds the piece to `again`, unless this failure `counts` and is its last.
void Lane::retry(Piece piece, const std::string& cause, bool counts, std::vector<Piece>& again) const {
  if (counts && ++piece.failures >= shift_.options.attempts)
    piece.fail(cause);
  else
    again.push_back(std::move(piece));
}

// Returns what is in flight to the backlog. A failure counts against an item only if nothing else can have caused it.
void Lane::abandon() {
  std::vector<Piece> again;
  for (Flight& flight : flights_) {
    if (!flight.piece.call) continue;
    const bool at_fault = !flight.fault.empty();
    flight.piece.suspect |= at_fault;
    retry(flight.piece, flight.fault, at_fault && flight.witnessed && flights_.size() == 1 && flight.piece.count == 1,
          again);
  }
  flights_.clear();
  shift_.backlog.put_back(again);
}

// Batches grow at most fourfold at a time, since a few items say little about the rest.
void Lane::learn(size_t count, double seconds, size_t bytes) {
  item_time_ = std::max(Seconds(seconds / static_cast<double>(count)), Seconds(1ns));
  const Seconds longest = std::max(longest_batch, batch_per_worker * shift_.backlog.workers());
  const size_t most = std::min({static_cast<size_t>(longest / item_time_), usual_message_bytes * count / bytes,
                                std::max(appetite_.most, 4 * count), shift_.options.batch});
  appetite_ = {static_cast<size_t>(shortest_batch / item_time_), std::max<size_t>(most, 1)};
  shift_.batch_size = appetite_.most;
}

void Lane::note(const Report& report, size_t completed) {
  heard_ = Clock::now();
  std::lock_guard lock(mutex_);
  const bool replaced = info_.process != 0 && (info_.process != report.process || info_.host != report.host);
  info_ = {.host = report.host,
           .process = report.process,
           .device = report.device,
           .gpu = report.gpu < 0 ? std::nullopt : std::optional<size_t>(report.gpu),
           .free_memory = report.free_memory,
           .ready = report.ready,
           .restarts = info_.restarts + replaced,
           .completed = info_.completed + completed};
}

}  // namespace treadle::remote
