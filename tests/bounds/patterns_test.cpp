// Seeded trials: a device throws exactly when a thread on the host makes a bad access, and names the first that
// one thread makes on some line. Which line is up to the optimiser, which may move a read ahead of others.
#include "bounds/patterns.hpp"

#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>
#include <source_location>

#include "support/devices.hpp"
#include "walks.treadle.hpp"

namespace {

using patterns::threads;

/// The argument, index, size and line of a bad access.
using BadAccess = std::tuple<std::string, int64_t, uint64_t, uint32_t>;

/// An index that knows its line.
struct Located {
  Located(std::integral auto index, std::source_location where = std::source_location::current())
      : index(static_cast<int64_t>(index)), line(where.line()) {}
  int64_t index;
  uint32_t line;
};

/// A thread's first bad access on each line.
using Trace = std::map<uint32_t, BadAccess>;

/// A span that notes its bad accesses.
template <class T>
struct Traced {
  T& operator[](Located at) const {
    if (static_cast<uint64_t>(at.index) < elements.size()) return elements[at.index];
    trace.try_emplace(at.line, name, at.index, elements.size(), at.line);
    // No device gives this, so an index that one computes from a bad read matches none here.
    static std::remove_const_t<T> nowhere;
    return nowhere = 5;
  }
  std::span<T> elements;
  std::string name;
  Trace& trace;
};

/// Runs every thread, and returns all their traces.
template <patterns::Pattern Which, class Index>
std::set<BadAccess> on_host(std::span<const uint32_t> in, std::span<uint32_t> out, const patterns::Walk& walk) {
  std::set<BadAccess> firsts;
  for (uint32_t thread = 0; thread < threads; ++thread) {
    Trace trace;
    auto traced = [&](auto& range, const char* name) {
      return Traced<std::remove_reference_t<decltype(range[0])>>{range, name, trace};
    };
    patterns::run<Which, Index>(traced(in, "in"), traced(out, "out"), walk, thread, traced);
    for (const auto& [line, bad] : trace) firsts.insert(bad);
  }
  return firsts;
}

constexpr auto references =
    patterns::for_all([]<patterns::Pattern Which, class Index> { return &on_host<Which, Index>; });

class BoundsPatterns : public treadle::test::OnEachDevice {
 protected:
  /// Returns whether the trial has a bad access.
  bool trial(size_t kernel, const patterns::Walk& walk, size_t in_size, size_t out_size) {
    SCOPED_TRACE(testing::Message() << "kernel " << kernel << ", start " << walk.start << ", step " << walk.step
                                    << ", count " << walk.count << ", sizes " << in_size << " and " << out_size);
    constexpr size_t margin = 16;
    std::vector<uint32_t> in(in_size), expected(out_size + 2 * margin, 0xdeadbeef);
    for (uint32_t& value : in) value = random_();
    auto padded = device().upload(expected);
    std::set<BadAccess> firsts = references[kernel](in, std::span(expected).subspan(margin, out_size), walk);

    auto commands = device().record();
    commands.launch(kernels::walks[kernel], threads, device().upload(in), padded.slice(margin, out_size), walk);
    try {
      device().submit(commands).wait();
      EXPECT_THAT(firsts, testing::IsEmpty());
    } catch (const treadle::OutOfBounds& error) {
      EXPECT_THAT(firsts, testing::Contains(BadAccess{error.argument, error.index, error.size, error.line}));
    }
    std::vector<uint32_t> found = padded.read().get();
    if (!firsts.empty()) std::copy_n(&found[margin], out_size, &expected[margin]);  // unspecified
    EXPECT_EQ(found, expected);
    return !firsts.empty();
  }

  int64_t draw(int64_t low, int64_t high) { return std::uniform_int_distribution(low, high)(random_); }

  /// The smallest input that the walk fits, or else a large one.
  size_t tight_size(size_t kernel, const patterns::Walk& walk) {
    std::vector<uint32_t> in(400, 7), out(threads);
    size_t size = 0;
    for (std::set<BadAccess> bad; size < in.size(); size = std::get<1>(*bad.rbegin()) + 1) {
      bad = references[kernel](std::span(in).first(size), out, walk);
      if (bad.empty()) return size;
      if (std::get<0>(*bad.rbegin()) != "in" || std::get<1>(*bad.rbegin()) < 0) break;
    }
    return in.size();
  }

  std::mt19937 random_{1};
};
TREADLE_ON_EACH_DEVICE(BoundsPatterns);

TEST_P(BoundsPatterns, EveryBadAccessIsCaughtAndNoGoodOne) {
  constexpr int trials = 40;
  for (size_t kernel = 0; kernel < references.size() && !HasFailure(); ++kernel) {
    int faults = 0;
    for (int i = 0; i < trials; ++i) {
      patterns::Walk walk{draw(-3, 50), draw(-2, 6), draw(0, 22)};
      size_t size = std::max<int64_t>(static_cast<int64_t>(tight_size(kernel, walk)) - draw(0, 2) / 2 * draw(1, 9), 0);
      faults += trial(kernel, walk, size, threads - (i % 8 == 0));
    }
    EXPECT_GE(faults, 5) << "kernel " << kernel;
    EXPECT_LE(faults, trials - 5) << "kernel " << kernel;
  }
}

TEST_P(BoundsPatterns, UnsignedIndicesThatWrapOrAreHuge) {
  constexpr int64_t half = int64_t{1} << 31;
  for (size_t kernel = references.size() / 3; kernel < references.size() && !HasFailure(); ++kernel) {
    for (int64_t huge : {half - 1, half, 2 * half - 1, 2 * half, 2 * half + 1, half << 20}) {
      trial(kernel, {huge, 1, 3}, 100, threads);
      trial(kernel, {5, huge, 3}, 100, threads);
      trial(kernel, {5, -huge, 1}, 100, threads);
    }
  }
}

TEST_P(BoundsPatterns, EmptyBuffers) {
  for (size_t kernel = 0; kernel < references.size(); ++kernel) {
    trial(kernel, {0, 1, 2}, 0, threads);
    EXPECT_TRUE(trial(kernel, {3, 1, 0}, 100, 0));
  }
}

}  // namespace
