#include "generator.hpp"

#include <fmt/format.h>

#include <initializer_list>
#include <random>
#include <string_view>
#include <vector>

namespace differential {
namespace {

// Variable `vN` has type N, and each pointer always points at the start of `cell_count` words.
constexpr std::string_view types[] = {"uint32_t", "uint32_t", "int32_t", "int8_t",  "uint8_t",
                                      "int16_t",  "uint16_t", "int64_t", "uint64_t"};

constexpr std::string_view locals = R"(  uint32_t v0 = c.word(0), v1 = c.thread;
  int32_t v2 = c.word(1);
  int8_t v3 = c.word(2);
  uint8_t v4 = c.thread * 7;
  int16_t v5 = c.word(3);
  uint16_t v6 = 1;
  int64_t v7 = c.wide[0];
  uint64_t v8 = c.wide[1];
  uint32_t words[cell_count] = {v0, v1, 2, 3};
  int8_t grid[2][4] = {{1, v3}, {-1}};
  Record r0 = c.records[0], r1 = {};
  uint32_t *p0 = c.a, *p1 = c.b, *scalar = &v0, *pointers[3] = {c.b, words, c.a};
)";

constexpr std::string_view group_locals = R"(  TREADLE_SHARED uint32_t own[group_size][cell_count];
  TREADLE_SHARED int16_t posted[group_size];
  TREADLE_SHARED uint32_t total;
  const uint32_t local = treadle::local_id().x;
  std::copy_n(c.a, cell_count, own[local]);
  posted[local] = v5;
  if (local == 0) total = 0;
  treadle::barrier();
)";

constexpr std::string_view ending =
    R"(  c.wide[7] = digest(v0, v1, v2, v3, v4, v5, v6, v7, v8, *scalar, p0[1], words[v0 % 8], grid[v1 % 2][v4 % 4]);
  c.records[7] = v1 & 1 ? r0 : r1;
)";

/// What a statement may do where it stands.
struct Scope {
  int depth = 1;
  /// Whether every thread that has not returned gets here, so that there may be a barrier.
  bool together = false;
  /// Whether threads may leave the nearest loop or switch, or skip a turn of the nearest loop, one by one.
  bool breaks = false, continues = false;
  bool in_lambda = false;
  /// Expressions that only the enclosing statements make valid.
  std::vector<std::string> values;
  /// A counter of an enclosing loop that is the same in all threads on the same turn, if there is one.
  std::string turn;

  Scope inner(bool stays_together) const {
    Scope scope = *this;
    ++scope.depth;
    scope.together &= stays_together;
    return scope;
  }
};

class Generator {
 public:
  Generator(uint64_t seed, bool has_group) : random_(seed), has_group_(has_group) {}

  std::string body() {
    std::string text = std::string(locals) + std::string(has_group_ ? group_locals : "");
    while (statements_left_ > 0) text += statement({.together = has_group_});
    return text + std::string(ending);
  }

 private:
  uint32_t below(size_t limit) { return random_() % limit; }
  std::string pick(std::initializer_list<std::string_view> choices) {
    return std::string(choices.begin()[below(choices.size())]);
  }

  /// Fills in a pattern, from left to right: $e is an expression, $c a condition, $i an index of a cell, $v a place to
  /// assign to, $p a pointer, $r a record, $u a value that the whole group shares, and $k a small constant.
  std::string expand(std::string_view pattern, const Scope& scope, int size = 2) {
    std::string text;
    for (size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] != '$') {
        text += pattern[i];
        continue;
      }
      switch (pattern[++i]) {
        case 'e': text += expression(scope, size); break;
        case 'c': text += condition(scope, size); break;
        case 'i':
          text += expand(size < 0 ? "$k" : pick({"$k", "uint32_t($e) % 8", "($e & 7)"}), scope, size - 2);
          break;
        case 'v': text += place(scope, size); break;
        case 'p': text += expand(pointer(), scope, size - 1); break;
        case 'r': text += expand(pick({"r0", "r1", "c.records[$i]"}), scope, size - 1); break;
        case 'u': text += expand(pick({"c.input[$k]", "c.input[c.thread / group_size + $k]"}), scope); break;
        default: text += std::to_string(below(8));
      }
    }
    return text;
  }

  std::string pointer() {
    if (has_group_ && below(8) == 0) return "(+own[local])";
    return pick({"p0", "p1", "p0", "p1", "c.a", "c.b", "(+words)", "pointers[v1 % 3]"});
  }

  std::string place(const Scope& scope, int size) {
    if (below(2) == 0) return fmt::format("v{}", below(std::size(types)));
    return expand(
        pick({"$p[$i]", "$p[$i]", "*scalar", "c.column[$k * thread_count]", "c.column[$i * thread_count]",
              "c.byte_column[$k * thread_count]", "c.bytes[$i]", "c.halves[$i]", "c.wide[$i]", "grid[$i / 4][$i / 2]",
              "reinterpret_cast<uint8_t*>($p)[$i * 3]", "$r.wide", "$r.word", "$r.three.y", "$r.tiny", "$r.six.z"}),
        scope, size);
  }

  std::string leaf(const Scope& scope, int size) {
    if (!scope.values.empty() && below(4) == 0) return scope.values[below(scope.values.size())];
    if (below(3) != 0) return place(scope, size);
    // Indices that step evenly from thread to thread, some of them only until they wrap.
    if (below(3) == 0)
      return expand(
          pick({"c.input[c.thread + $u % 300]", "c.input[300 - $k * (c.thread / 2)]", "c.input[uint8_t(c.thread + $u)]",
                "c.input[128 + int8_t(c.thread * $k + $u)]", "c.input[(c.thread - $k) % input_count]",
                "c.input[c.thread ^ $k]", "c.input[size_t{c.thread - 35} % 401]"}),
          scope);
    return expand(pick({"$k", "(-1)", "255", "0x80000000", "0x123456789", "$u", "c.word($i)", "c.thread", "table[$i]",
                        "load_bytes<int16_t>($p, v4)", "load_bytes<uint64_t>($p, v6)"}),
                  scope, size);
  }

  std::string expression(const Scope& scope, int size) {
    if (size <= 0 || below(5) == 0) return leaf(scope, size);
    const std::string_view type = types[below(std::size(types))];
    if (below(3) == 0)
      return std::string(type) + expand(pick({"($e ^ $e)", "($e | $e)", "($e & ~$e)", "($c ? $e : $e)", "($c)",
                                              "($e / 7)", "($e % 10)", "($e >> $k)"}),
                                        scope, size - 1);
    // Compilers have special cases for negations, and for constants at the edge of a type.
    if (below(4) == 0) {
      const std::string edge = pick({"(-1)", "15", "16", "31", "128", "0x7fff", "0x8000", "0x80000000"});
      const std::string form = pick({"subtract<{0}>(0, $e)", "distance<{0}>($e, 0)", "multiply<{0}>($e, {1})",
                                     "shift_left<{0}>($e, {1})", "divide<{0}>($e, {1})"});
      return expand(fmt::format(fmt::runtime(form), type, edge), scope, size - 1);
    }
    const std::string function =
        pick({"add", "add", "subtract", "multiply", "divide", "modulo", "shift_left", "shift_right", "rotate",
              "std::min", "std::max", "distance", "count_bits", "through_float"});
    return expand(fmt::format("{}<{}>($e, $e)", function, type), scope, size - 1);
  }

  std::string condition(const Scope& scope, int size) {
    if (size > 1 && below(4) == 0) return expand(pick({"($c && $c)", "($c || $c)", "!$c"}), scope, size - 1);
    return expand(pick({"($e < $e)", "($e >= $e)", "($e & 1)", "($e % 3 == 0)", "(c.word($i) & 4)", "($u & 2)",
                        "(c.thread - $k < $u % 90)", "($p == $p)"}),
                  scope, size - 1);
  }

  std::string block(const Scope& scope) {
    std::string text = "{\n";
    for (uint32_t count = 1 + below(3); count > 0; --count) text += statement(scope);
    return text + std::string(2 * scope.depth - 2, ' ') + "}";
  }

  std::string simple(const Scope& scope) {
    if (has_group_ && below(12) == 0)
      return expand("std::atomic_ref(total).fetch_add($e, std::memory_order_relaxed);", scope);
    // No expression has a side effect, so the order in which they are evaluated does not matter.
    return expand(
        pick({"$v = $e;", "$v = $e;", "$v = $e;", "$v ^= $e;", "$v ^= $e;", "v0 += uint32_t($e);", "v8 = v8 * 33 + $e;",
              "std::swap(p0, p1);", "std::swap(p0, pointers[$i % 3]);", "p1 = $c ? $p : $p;", "pointers[$i % 3] = $p;",
              "scalar = $c ? &v1 : &$p[$i];", "scalar = $c ? &v0 : &$r.word;", "$r = $r;", "$r = stir($r, $e);",
              "$r.three = $r.three;", "$r.six = $c ? $r.six : $r.six;", "std::memmove($p + 1, $p, 4 * ($i));"}),
        scope);
  }

  std::string jump(const Scope& scope) {
    // Whatever the width, the lanes that leave together are on the same turn.
    if (has_group_ && scope.breaks && !scope.turn.empty() && below(3) == 0)
      return expand(fmt::format("if ($c) {{ v0 += treadle::subgroup::max({}); break; }}", scope.turn), scope);
    if (scope.continues && below(3) == 0) return expand("if ($c) continue;", scope);
    if (scope.breaks && below(4) != 0) return expand("if ($c) break;", scope);
    return expand(
        scope.in_lambda ? "if ($c) return $e;" : "if (c.word($i) % 5 == 0 && $c) return void(c.wide[6] = $e);", scope);
  }

  std::string branch(const Scope& scope) {
    const bool uniform = below(3) == 0;
    std::string text = expand(uniform ? "if ($u & 1) " : "if ($c) ", scope);
    text += block(scope.inner(uniform));
    return below(2) == 0 ? text : text + " else " + block(scope.inner(uniform));
  }

  std::string loop(const Scope& scope) {
    const uint32_t kind = below(5);
    Scope body = scope.inner(kind == 0);
    body.breaks = body.continues = !body.together;
    const std::string i = fmt::format("i{}", scope.depth);
    body.values.push_back(kind == 4 ? fmt::format("(*{0} + ({0} - start_{0}))", i) : i);
    if (kind != 1 && kind != 4) body.turn = i;
    constexpr std::string_view heads[] = {
        "for (uint32_t {0} = 0; {0} < $u % 3 + 2; ++{0}) ", "for (int {0} = $i; {0} >= 0; {0} -= 2) ",
        "for (uint8_t {0} = 0; {0}++ < 5 && $c;) ", "if (int64_t {0} = -3) do ",
        "for (uint32_t *start_{0} = $p, *{0} = start_{0} + $i; {0} != start_{0} + 8; ++{0}) "};
    std::string text = expand(fmt::format(fmt::runtime(heads[kind]), i), scope);
    text += block(body);
    return kind == 3 ? fmt::format("{{ {} while (++{} < 0 && {}); }}", text, i, expand("$c", scope)) : text;
  }

  std::string choice(const Scope& scope) {
    Scope body = scope.inner(false);
    body.breaks = true;
    std::string text = expand("switch (uint32_t($e) % 6) {", scope);
    for (const char* label : {" case 0: ", " case 2: case 3: ", " default: "}) {
      text += label + block(body);
      text += below(3) == 0 ? "" : " break;";
    }
    return text + " }";
  }

  std::string lambda(const Scope& scope) {
    Scope body = scope.inner(false);
    body.breaks = body.continues = false;
    body.in_lambda = true;
    const std::string statements = block(body);
    return fmt::format("{{ int64_t result = [&]() -> int64_t {{ {} return {}; }}(); v7 ^= result; }}", statements,
                       expand("$e", scope));
  }

  /// Combines a value over the group, or reads what another thread posted, which may since have returned.
  std::string meeting(const Scope& scope) {
    if (below(3) == 0)
      return expand("v8 += treadle::group::" + pick({"sum", "min", "scan"}) + "(uint32_t($e));", scope);
    return expand(
        "posted[local] = $e; treadle::barrier(); v0 += posted[uint32_t($e) % group_size] + total; treadle::barrier();",
        scope);
  }

  std::string statement(const Scope& scope) {
    constexpr int deepest = 5;
    const bool nests = --statements_left_ > 0 && scope.depth < deepest;
    std::string text;
    switch (const uint32_t kind = below(20); nests || kind < 5 ? kind : 20) {
      case 0:
      case 1:
      case 2: text = scope.depth > 1 ? jump(scope) : loop(scope); break;
      case 3:
      case 4: text = scope.together ? meeting(scope) : simple(scope); break;
      case 5:
      case 6:
      case 7: text = branch(scope); break;
      case 8:
      case 9:
      case 10: text = loop(scope); break;
      case 11: text = choice(scope); break;
      case 12: text = lambda(scope); break;
      default: text = simple(scope);
    }
    return std::string(2 * scope.depth, ' ') + text + "\n";
  }

  std::mt19937_64 random_;
  bool has_group_;
  int statements_left_ = 24;
};

}  // namespace

std::string generate_program(uint64_t seed, bool has_group) {
  return fmt::format("inline void program_{}(Cells c) {{\n{}}}\n", seed, Generator(seed, has_group).body());
}

}  // namespace differential
