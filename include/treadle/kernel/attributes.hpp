// The macros that mark kernels and workgroup memory. To other compilers, an editor's included, a kernel is plain C++.
#pragma once

#ifdef TREADLE_COMPILER
#define TREADLE_ANNOTATE(...) __attribute__((annotate(__VA_ARGS__)))
/// Declares workgroup memory, which starts with no set value: `TREADLE_SHARED float tile[16][17];`.
#define TREADLE_SHARED static __attribute__((section("treadle.shared")))
#else
#define TREADLE_ANNOTATE(...)
#define TREADLE_SHARED static
#endif

/// Marks a function as a kernel.
#define TREADLE_KERNEL TREADLE_ANNOTATE("treadle.kernel")

/// Sets the workgroup's size along one to three axes. The sizes may depend on template arguments.
#define TREADLE_GROUP(...) TREADLE_ANNOTATE("treadle.group", __VA_ARGS__)

/// Leaves out the kernel's bounds checks.
#define TREADLE_UNCHECKED TREADLE_ANNOTATE("treadle.unchecked")

/// Asks for few enough registers that `groups` workgroups fit on one multiprocessor at once.
#define TREADLE_RESIDENT(groups) TREADLE_ANNOTATE("treadle.resident", groups)

/// Makes `kernels::name` from a kernel template: `TREADLE_INSTANTIATE(scale_f32, scale<float>);`. Given a `std::array`
/// of pointers to kernels, some of which may be null, it makes an array of handles.
#define TREADLE_INSTANTIATE(name, ...) TREADLE_ANNOTATE("treadle.instance") inline constexpr auto name = __VA_ARGS__
