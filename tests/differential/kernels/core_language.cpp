// The written corpus: C++ itself.
#include <array>
#include <bit>
#include <compare>
#include <cstring>
#include <initializer_list>
#include <utility>

#include "differential/program.hpp"

namespace core_language {

using namespace differential;

template <int N>
uint32_t power(uint32_t x) {
  if constexpr (N == 0)
    return 1;
  else
    return power<N / 2>(x * x) * (N % 2 == 1 ? x : 1);
}

template <class First, class... Rest>
auto compose(First first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0)
    return first;
  else
    return [=](auto x) { return compose(rest...)(first(x)); };
}

constexpr auto crc_table = [] {
  std::array<uint32_t, 256> table{};
  for (uint32_t i = 0; i < table.size(); ++i) {
    table[i] = i;
    for (int bit = 0; bit < 8; ++bit) table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
  }
  return table;
}();

inline uint32_t twice(uint32_t x) { return 2 * x; }
inline uint32_t& larger(uint32_t& a, uint32_t& b) { return a < b ? b : a; }

inline void templates_and_lambdas(Cells c) {
  const uint32_t x = c.word(0);
  c.a[0] = power<13>(x);
  c.a[1] = compose([](auto v) { return v + 1; }, [&](auto v) { return v * c.word(1); }, twice)(x);
  auto counter = [next = x](uint32_t step) mutable { return next += step; };
  for (uint32_t i = 0; i < x % 5; ++i) c.a[2] ^= counter(i);
  larger(c.a[3], c.b[3]) = 7;
  uint32_t crc = ~0U;
  for (uint32_t i = 0; i < cell_count; ++i) crc = crc_table[(crc ^ c.bytes[i]) & 255] ^ crc >> 8;
  c.a[4] = crc;
  c.bytes[0] = "a string literal"[x % 16];
  c.bytes[1] = (x & 1 ? "odd" : "even")[x % 3];
  static constexpr struct {
    int8_t tag;
    int64_t value;
  } rows[] = {{-1, -5000000000}, {2, 6}, {3, 7}};
  const auto& [tag, value] = rows[x % 3];
  c.wide[0] = value * tag;
  for (const uint32_t item : {x, c.word(2), 5U}) c.a[5] = c.a[5] * 3 + item;
}

template <class Derived>
struct Shape {
  uint32_t scaled_area(uint32_t factor) const { return factor * static_cast<const Derived*>(this)->area(); }

 private:
  friend Derived;
  Shape() = default;
};
struct Tagged {
  uint8_t tag = 9;
};
class Box : public Tagged, public Shape<Box> {
 public:
  Box(uint32_t width, uint32_t height) : width_(width), height_(height) {}
  uint32_t area() const { return width_ * height_; }
  Box operator+(const Box& other) const { return {width_ + other.width_, height_ + other.height_}; }

 private:
  uint32_t width_, height_;
};

/// Records the order in which objects are destroyed.
class Trace {
 public:
  Trace(uint32_t& log, uint32_t id) : log_(&log), id_(id) {}
  Trace(Trace&& other) noexcept : log_(std::exchange(other.log_, nullptr)), id_(other.id_ + 1) {}
  ~Trace() {
    if (log_ != nullptr) *log_ = *log_ * 7 + id_;
  }

 private:
  uint32_t* log_;
  uint32_t id_;
};

struct Version {
  int16_t high, low;
  auto operator<=>(const Version&) const = default;
};

enum class Colour : uint8_t { red = 1, green = 4, blue = 200 };

inline void classes(Cells c) {
  const Box box = Box(c.word(0), 3) + Box(1, c.word(1));
  c.a[0] = box.scaled_area(box.tag);
  const Version first{c.halves[0], c.halves[1]}, second{c.halves[c.thread % 2 == 0 ? 0 : 2], c.halves[3]};
  c.a[1] = (first < second) + 2 * (first == second);
  c.halves[4] = first.*(c.word(2) & 1 ? &Version::high : &Version::low);
  constexpr Colour colours[] = {Colour::blue, Colour::red, Colour::green};
  switch (colours[c.word(3) % 3]) {
    case Colour::red: c.a[2] = 1; [[fallthrough]];
    case Colour::green: c.a[2] += 2; break;
    case Colour::blue: c.a[2] = 0;
  }
  const Trace outer(c.a[3], 1);
  for (uint32_t i = 0; i < 4; ++i) {
    Trace turn(c.a[3], 2 + i);
    if (c.word(i) % 4 == 0) continue;
    const Trace moved = std::move(turn);
    if (c.word(i) % 7 == 0) break;
    if (c.word(i) % 5 == 0) return;
  }
  c.a[4] = 0;
}

struct Flags {
  uint32_t low : 3;
  int32_t middle : 11;
  uint32_t high : 18;
};

struct [[gnu::packed]] Packed {
  uint8_t tag;
  uint32_t word;
  int16_t half;
  uint64_t wide;
};

struct [[gnu::packed]] OddBits {
  uint64_t first : 21, second : 19;
};

union Pun {
  uint64_t wide;
  uint16_t halves[4];
  float reals[2];
  uint8_t bytes[8];
};

inline void layouts(Cells c) {
  auto flags = std::bit_cast<Flags>(c.word(0));
  flags.middle += flags.low;
  flags.high ^= c.thread;
  c.a[0] = std::bit_cast<uint32_t>(flags);
  c.a[1] = flags.middle;

  auto* packed = reinterpret_cast<Packed*>(c.b) + c.thread % 2;
  packed->wide += packed->word;
  packed->word = packed->half * packed->tag;
  auto* odd = reinterpret_cast<OddBits*>(c.bytes + c.thread % 3);
  odd->second += odd->first;

  Pun pun{c.wide[0]};
  pun.halves[c.word(1) % 4] = 0x3fc0;
  pun.bytes[c.word(2) % 8] ^= 1;
  pun.reals[c.word(3) % 2] = 1.5F;
  c.wide[1] = pun.wide;

  std::memset(c.halves, 0x81, c.word(4) % 17);
  std::memcpy(c.wide + 2, c.records, c.word(5) % 25);
  c.a[2] = std::memcmp(c.bytes, c.bytes + 4, c.word(6) % 4) < 0;
  std::swap(c.records[1], c.records[2 + c.word(7) % 6]);
}

inline void double_conversions(Cells c) {
  c.wide[1] = static_cast<uint64_t>(static_cast<double>(c.wide[0] & ~uint64_t{0x7ff}));
  c.wide[3] = std::bit_cast<uint64_t>(static_cast<double>(static_cast<float>(c.halves[1]) / 8));
}

inline void conversions(Cells c) {
  const auto wide = static_cast<int64_t>(c.wide[0]);
  c.a[0] = std::bit_cast<uint32_t>(static_cast<float>(wide >> 40));
  c.a[1] = static_cast<uint32_t>(static_cast<float>(c.word(0) & 0xffffff00));
  c.wide[2] = static_cast<int64_t>(static_cast<float>(c.halves[0]) * 0x1p40F);
  c.bytes[0] = static_cast<int8_t>(static_cast<float>(c.halves[2]) / 512);
  c.bytes[1] = static_cast<bool>(static_cast<float>(c.word(1) & 1));
  c.wide[4] = wide / 1000003 + wide % (c.halves[3] | 0x4000);
  c.wide[5] = c.wide[0] / (c.wide[6] >> (c.word(2) % 64) | 1);
  uint32_t sum = 0;
  int32_t product = 0;
  c.bytes[2] = __builtin_add_overflow(c.word(3), c.word(4), &sum);
  c.bytes[3] = __builtin_mul_overflow(static_cast<int32_t>(c.word(5)), c.halves[4], &product);
  c.a[2] = sum ^ product;
  c.a[3] = static_cast<uint64_t>(c.word(6)) * c.word(7) >> 32;
  // Shapes that the optimiser turns into saturating or overflowing operations.
  c.a[4] = c.word(0) > c.word(1) ? c.word(0) - c.word(1) : 0;
  const int total = c.halves[5] + c.halves[6];
  c.halves[7] = total > INT16_MAX ? INT16_MAX : total < INT16_MIN ? INT16_MIN : total;
  c.a[5] = c.word(2) + c.word(3) < c.word(2) ? UINT32_MAX : c.word(2) + c.word(3);
  c.bytes[4] = c.word(4) != 0 && c.word(4) * c.word(5) / c.word(4) != c.word(5);
}

struct Node {
  uint32_t value;
  Node* next;
};

inline void pointers(Cells c) {
  // A list threaded through a local array, kept in order.
  Node nodes[cell_count];
  Node* head = nullptr;
  for (uint32_t i = 0; i < 2 + c.thread % 7; ++i) {
    Node** link = &head;
    while (*link != nullptr && (*link)->value < c.word(i)) link = &(*link)->next;
    nodes[i] = {c.word(i), *link};
    *link = &nodes[i];
  }
  uint32_t* out = c.a;
  for (const Node* node = head; node != nullptr; node = node->next) *out++ = node->value;
  c.b[0] = out - c.a;

  const std::span<uint32_t> rows[] = {{c.a, cell_count}, {c.b + 1, 5}};
  for (uint32_t& item : rows[c.word(1) % 2].subspan(c.word(2) % 3).first(3)) item = ~item;

  for (uint32_t i = 0; i < 4; ++i)
    for (uint32_t j = 0; j < 4; ++j)
      if ((c.word(i) ^ c.word(4 + j)) % 9 == 0) {
        c.b[7] = 4 * i + j;
        goto found;
      }
  c.b[7] = 99;
found:
  c.b[6] = c.b[7] + 1;
}

// NVIDIA's Vulkan driver gets these wrong if it sees how narrow they are.
inline void narrow_counts(Cells c) {
  c.a[0] = std::popcount(c.bytes[1]);
  c.a[1] = std::popcount(static_cast<uint16_t>(c.halves[1]));
  c.a[2] = std::popcount(uint32_t{c.byte_column[0]}) + std::popcount(c.word(0) & 0xffff);
}

}  // namespace core_language

TREADLE_INSTANTIATE(core_programs, std::array{&differential::plain<core_language::templates_and_lambdas>,
                                              &differential::plain<core_language::classes>,
                                              &differential::plain<core_language::layouts>,
                                              &differential::plain<core_language::conversions>,
                                              &differential::plain<core_language::pointers>,
                                              &differential::plain<core_language::narrow_counts>});
TREADLE_INSTANTIATE(double_programs, std::array{&differential::plain<core_language::double_conversions>});
