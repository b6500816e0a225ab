// Names for a vector's lanes: `v.x`, `v.zyx`, `v.rg`. They are properties, so each is a value of a true vector type.
#pragma once

namespace treadle::dialects {

#ifdef TREADLE_MSL

#define TREADLE_PROPERTY(name, colour) __declspec(property(get = get_##name, put = put_##name)) int name, colour;
#define TREADLE_LANE(name, colour, i)                                                \
  constexpr auto get_##name(this const auto& self) { return self[i]; }               \
  constexpr auto put_##name(this auto& self, auto value) { return self[i] = value; } \
  TREADLE_PROPERTY(name, colour)
#define TREADLE_LANES(name, colour, ...)                                                                     \
  constexpr decltype(auto) get_##name(this const auto& self) { return self.template pick<__VA_ARGS__>(); }   \
  constexpr auto put_##name(this auto& self, auto value) { return self.template place<__VA_ARGS__>(value); } \
  TREADLE_PROPERTY(name, colour)

// Each level adds one more letter to a name. A macro cannot call itself, hence the three.
// clang-format off
#define TREADLE_FOURTH(n, c, ...) TREADLE_LANES(n, c, __VA_ARGS__)                         \
  TREADLE_LANES(n##x, c##r, __VA_ARGS__, 0) TREADLE_LANES(n##y, c##g, __VA_ARGS__, 1)     \
  TREADLE_LANES(n##z, c##b, __VA_ARGS__, 2) TREADLE_LANES(n##w, c##a, __VA_ARGS__, 3)
#define TREADLE_THIRD(n, c, ...) TREADLE_LANES(n, c, __VA_ARGS__)                          \
  TREADLE_FOURTH(n##x, c##r, __VA_ARGS__, 0) TREADLE_FOURTH(n##y, c##g, __VA_ARGS__, 1)   \
  TREADLE_FOURTH(n##z, c##b, __VA_ARGS__, 2) TREADLE_FOURTH(n##w, c##a, __VA_ARGS__, 3)
#define TREADLE_SECOND(n, c, i) TREADLE_LANE(n, c, i)                                      \
  TREADLE_THIRD(n##x, c##r, i, 0) TREADLE_THIRD(n##y, c##g, i, 1)                         \
  TREADLE_THIRD(n##z, c##b, i, 2) TREADLE_THIRD(n##w, c##a, i, 3)

struct Swizzles {
  TREADLE_SECOND(x, r, 0) TREADLE_SECOND(y, g, 1) TREADLE_SECOND(z, b, 2) TREADLE_SECOND(w, a, 3)
};
// clang-format on

#undef TREADLE_SECOND
#undef TREADLE_THIRD
#undef TREADLE_FOURTH
#undef TREADLE_LANES
#undef TREADLE_LANE
#undef TREADLE_PROPERTY

#else

/// OpenCL C has swizzles of its own.
struct Swizzles {};

#endif

}  // namespace treadle::dialects
