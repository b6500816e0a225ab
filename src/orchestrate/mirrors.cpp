// Host ranges on a GPU: which parts go there, which come back, and how.
#include <algorithm>
#include <atomic>
#include <cstring>

#include "orchestrate/cross_check.hpp"
#include "orchestrate/execute.hpp"
#include "runtime/parallel.hpp"

namespace treadle::detail {
namespace {

/// A range this long takes some 100 µs to move, beside which a submission of its own costs little.
constexpr size_t longest_packed = size_t{4} << 20;

/// Within the 128 MiB that every device can bind, and few enough for the pool of pinned memory to keep.
constexpr size_t longest_pack = size_t{32} << 20;

/// What is done to a mirror, as bits.
enum Step : uint8_t { packed = 1, uploaded = 2, zeroed = 4, downloaded = 8 };

/// Host ranges that overlap. They share device memory, so that they alias there too.
struct Stretch {
  uint64_t begin, end;
  bool reads = false, writes = false;
  /// Whether ranges start at several places in it, and so keep their alignment only if it lies as it does on the host.
  bool is_mixed = false;
  uint32_t mirror = UINT32_MAX;
  size_t offset = 0;

  std::span<std::byte> bytes() const { return host_bytes({nullptr, begin, end - begin}); }
};

bool holds_zeros(std::span<const std::byte> bytes) {
  static constexpr std::byte zeros[4096] = {};
  const auto is_zero = [&](size_t page) {
    const size_t first = page * sizeof zeros;
    return std::memcmp(bytes.data() + first, zeros, std::min(sizeof zeros, bytes.size() - first)) == 0;
  };
  if (!is_zero(0)) return false;
  std::atomic<bool> all = true;
  const auto scan = [&](uint64_t first, uint64_t last) {
    for (uint64_t page = first; page < last && all.load(std::memory_order_relaxed); ++page)
      if (!is_zero(page)) all = false;
  };
  parallel_for((bytes.size() + sizeof zeros - 1) / sizeof zeros, 128, std::ref(scan));
  return all;
}

/// One run of a job on a GPU.
class MirroredRun {
 public:
  MirroredRun(Queue& queue, const Job& job, Progress& progress) : queue_(queue), job_(job), progress_(progress) {
    find_stretches();
    // In the order of the arguments and not of their addresses, so that batches of one shape are laid out alike.
    for (uint32_t stretch : stretch_of_)
      if (stretch != none && stretches_[stretch].mirror == none) place(stretches_[stretch]);
  }

  void run(KeptBatch* kept) {
    // A recording that holds the user's buffers, or large mirrors, would keep them alive.
    const bool keeps = kept && job_.calls() > 1 && !job_.home() &&
                       std::ranges::all_of(steps_, [](uint8_t steps) { return steps & packed; });
    KeptBatch batch = keeps ? std::exchange(*kept, {}) : KeptBatch{};
    const auto bytes_of = [](const Mirror& mirror) { return mirror.device.bytes; };
    if (batch.queue.get() != &queue_ || batch.steps != steps_ ||
        !std::ranges::equal(batch.mirrors, sizes_, {}, bytes_of))
      allocate(batch);
    mirrors_ = batch.mirrors;

    Job bound = job_;
    for (size_t index = 0; index < stretch_of_.size(); ++index)
      if (stretch_of_[index] != none) bound.rebind(index, on_device(index));
    if (!batch.job || !batch.job->launches_as(bound)) record(batch, std::move(bound));

    upload();
    progress_.changed_buffers =
        job_.has_hidden_buffers() || std::ranges::any_of(job_.bindings(), [](const Binding& binding) {
          return binding.writes && binding.region.storage;
        });
    Future<> done = submit_checked(queue_, batch.recording);
    const std::vector<Region> originals = save_inputs();
    // Waiting first means that a fault leaves the host's data as it was, with no read in flight.
    done.wait();
    download(originals);
    if (keeps)
      *kept = std::move(batch);
    else
      queue_.recycle(std::move(batch.recording));
  }

 private:
  static constexpr uint32_t none = UINT32_MAX;

  void find_stretches() {
    const std::vector<Binding>& bindings = job_.bindings();
    std::vector<std::pair<uint64_t, uint32_t>> order;
    order.reserve(bindings.size());
    for (uint32_t index = 0; index < bindings.size(); ++index)
      if (is_host_range(bindings[index])) order.emplace_back(bindings[index].region.address, index);
    std::ranges::sort(order);
    stretch_of_.assign(bindings.size(), none);
    stretches_.reserve(order.size());
    for (const auto& [begin, index] : order) {
      if (stretches_.empty() || stretches_.back().end <= begin) stretches_.push_back({begin, begin});
      Stretch& stretch = stretches_.back();
      stretch.end = std::max(stretch.end, begin + bindings[index].region.bytes);
      stretch.reads |= bindings[index].span->reads;
      stretch.writes |= bindings[index].writes;
      stretch.is_mixed |= begin != stretch.begin;
      stretch_of_[index] = stretches_.size() - 1;
    }
  }

  /// A kernel may leave part of what it writes alone, so that goes to the device too, unless the device can make it.
  uint8_t steps_for(const Stretch& stretch) const {
    const uint8_t rest = (stretch.writes ? downloaded : 0) | (stretch.bytes().size() <= longest_packed ? packed : 0);
    if (stretch.reads) return rest | uploaded;
    if (!stretch.writes || job_.overwrites()) return rest;
    return rest | (holds_zeros(stretch.bytes()) ? zeroed : uploaded);
  }

  /// Small stretches that go through the same steps share a mirror.
  void place(Stretch& stretch) {
    const uint8_t steps = steps_for(stretch);
    const size_t skew = stretch.is_mixed ? stretch.begin % memory_alignment : 0;
    const size_t room = (skew + stretch.bytes().size() + memory_alignment - 1) & -memory_alignment;
    size_t mirror = steps_.rend() - std::find(steps_.rbegin(), steps_.rend(), steps);
    if (!(steps & packed) || mirror == 0 || sizes_[mirror - 1] + room > longest_pack) {
      steps_.push_back(steps);
      sizes_.push_back(0);
      mirror = steps_.size();
    }
    stretch.mirror = mirror - 1;
    stretch.offset = std::exchange(sizes_[stretch.mirror], sizes_[stretch.mirror] + room) + skew;
  }

  void allocate(KeptBatch& batch) const {
    batch = {};
    batch.queue = queue_.shared_from_this();
    batch.steps = steps_;
    for (size_t index = 0; index < sizes_.size(); ++index) {
      const bool is_staged = (steps_[index] & packed) && (steps_[index] & (uploaded | downloaded));
      batch.mirrors.push_back({queue_.allocate_region(sizes_[index]),
                               is_staged ? queue_.allocate(sizes_[index], Placement::host) : nullptr});
    }
  }

  void record(KeptBatch& batch, Job bound) const {
    auto recording = queue_.record();
    for (size_t index = 0; index < mirrors_.size(); ++index) {
      const auto& [device, staging] = mirrors_[index];
      if (steps_[index] & zeroed) recording->fill(queue_, device, std::array{std::byte{}});
      if (staging && (steps_[index] & uploaded)) recording->copy({staging, device.bytes}, device);
    }
    bound.record(queue_, *recording);
    for (size_t index = 0; index < mirrors_.size(); ++index)
      if (const auto& [device, staging] = mirrors_[index]; staging && (steps_[index] & downloaded))
        recording->copy(device, {staging, device.bytes});
    batch.recording = std::move(recording);
    batch.job = std::move(bound);
  }

  size_t offset_of(size_t binding) const {
    const Stretch& stretch = stretches_[stretch_of_[binding]];
    return stretch.offset + (job_.bindings()[binding].region.address - stretch.begin);
  }

  Region on_device(size_t binding) const {
    const Region& whole = mirrors_[stretches_[stretch_of_[binding]].mirror].device;
    return {whole.storage, whole.address + offset_of(binding), job_.bindings()[binding].region.bytes};
  }

  void upload() const {
    for (const Stretch& stretch : stretches_) {
      if (!(steps_[stretch.mirror] & uploaded)) continue;
      const auto& [device, staging] = mirrors_[stretch.mirror];
      const std::span bytes = stretch.bytes();
      if (staging)
        parallel_copy(staging->range.host() + stretch.offset, bytes.data(), bytes.size());
      else
        Buffer<std::byte>(device).slice(stretch.offset, bytes.size()).write(bytes);
      progress_.uploaded += bytes.size();
    }
  }

  bool is_at_risk(const Stretch& stretch) const {
    return stretch.reads && stretch.writes && !(steps_[stretch.mirror] & packed);
  }

  /// A large range comes back in pieces, and the device may be lost between two. This runs while the kernel does.
  std::vector<Region> save_inputs() const {
    std::vector<Region> originals;
    for (const Stretch& stretch : stretches_) {
      if (!is_at_risk(stretch)) continue;
      originals.push_back(host_device().queue()->allocate_region(stretch.bytes().size()));
      parallel_copy(host_bytes(originals.back()).data(), stretch.bytes().data(), stretch.bytes().size());
    }
    return originals;
  }

  /// The rest of a stretch may be constant, so only what was written is put back.
  void restore_inputs(std::span<const Region> originals) const {
    queue_.drain_quietly();
    for (uint32_t index = 0; index < stretches_.size(); ++index) {
      if (!is_at_risk(stretches_[index])) continue;
      for_each_written([&](size_t binding, const Mirror&, std::span<std::byte> host) {
        if (stretch_of_[binding] != index) return;
        const std::byte* original =
            host_bytes(originals.front()).data() + (host.data() - stretches_[index].bytes().data());
        parallel_copy(host.data(), original, host.size());
      });
      originals = originals.subspan(1);
    }
  }

  void for_each_written(auto visit) const {
    for (size_t index = 0; index < stretch_of_.size(); ++index)
      if (const Binding& binding = job_.bindings()[index]; stretch_of_[index] != none && binding.writes)
        visit(index, mirrors_[stretches_[stretch_of_[index]].mirror], host_bytes(binding.region));
  }

  void download(std::span<const Region> originals) const {
    const Stopwatch watch;
    size_t bytes = 0;
    try {
      for_each_written([&](size_t binding, const Mirror& mirror, std::span<std::byte> host) {
        if (mirror.staging) return;
        Buffer<std::byte>(on_device(binding)).read(host).wait();
        bytes += host.size();
      });
    } catch (...) {
      restore_inputs(originals);
      throw;
    }
    if (bytes > longest_packed) progress_.seconds_per_byte = watch.seconds() / static_cast<double>(bytes);
    for_each_written([&](size_t binding, const Mirror& mirror, std::span<std::byte> host) {
      if (mirror.staging) parallel_copy(host.data(), mirror.staging->range.host() + offset_of(binding), host.size());
      progress_.downloaded += host.size();
    });
  }

  Queue& queue_;
  const Job& job_;
  Progress& progress_;
  std::vector<Stretch> stretches_;
  /// For each binding.
  std::vector<uint32_t> stretch_of_;
  /// For each mirror.
  std::vector<uint8_t> steps_;
  std::vector<size_t> sizes_;
  std::span<const Mirror> mirrors_;
};

}  // namespace

void execute_mirrored(Queue& queue, const Job& job, Progress& progress, KeptBatch* kept) {
  MirroredRun(queue, job, progress).run(kept);
}

}  // namespace treadle::detail
