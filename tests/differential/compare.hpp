// Runs a program on the host and on a device, and expects the same memory from both.
#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include <treadle/treadle.hpp>

#include "differential/host/host.hpp"
#include "differential/memory.hpp"

namespace differential {

/// Expects the same elements, and reports the first that differs.
template <class T>
void expect_same(const char* name, const std::vector<T>& actual, const std::vector<T>& expected) {
  for (size_t i = 0; i < expected.size(); ++i) {
    const std::string trace = std::string(name) + "[" + std::to_string(i) + "]";
    if constexpr (std::is_floating_point_v<T>)
      ASSERT_NEAR(actual[i], expected[i], 1e-5 * (1 + std::abs(expected[i]))) << trace;
    else if constexpr (std::is_integral_v<T>)
      ASSERT_EQ(actual[i], expected[i]) << trace;
    else
      ASSERT_THAT(std::as_bytes(std::span(&actual[i], 1)),
                  testing::ElementsAreArray(std::as_bytes(std::span(&expected[i], 1))))
          << trace;
  }
}

/// The same for every buffer that a program may write.
inline void expect_same(const Memory& actual, const Memory& expected) {
  expect_same("a", actual.a, expected.a);
  expect_same("b", actual.b, expected.b);
  expect_same("bytes", actual.bytes, expected.bytes);
  expect_same("halves", actual.halves, expected.halves);
  expect_same("wide", actual.wide, expected.wide);
  expect_same("records", actual.records, expected.records);
  expect_same("reals", actual.reals, expected.reals);
  expect_same("columns", actual.columns, expected.columns);
  expect_same("byte_columns", actual.byte_columns, expected.byte_columns);
}

/// Compares each kernel with the function of the same index.
template <class Kernels, class Functions>
void expect_as_on_host(const treadle::Device& device, const Kernels& kernels, const Functions& functions) {
  for (size_t i = 0; i < functions.size(); ++i) {
    SCOPED_TRACE(kernels[i].info().name);
    Memory expected, actual;
    treadle::test::run_on_host({group_count, group_size}, [&] { expected.call(functions[i]); });
    EXPECT_NO_THROW(actual.call([&](auto&... buffers) { treadle::run(device, kernels[i], thread_count, buffers...); }));
    expect_same(actual, expected);
  }
}

}  // namespace differential
