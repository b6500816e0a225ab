// `assert` in device code. Like <assert.h>, this may be included again to follow NDEBUG.
#undef assert
#ifdef NDEBUG
#define assert(...) static_cast<void>(0)
#else
#define assert(...) \
  ((__VA_ARGS__) ? static_cast<void>(0) : ::treadle::dialects::cuda::treadle_fail_assertion(#__VA_ARGS__))
#endif
