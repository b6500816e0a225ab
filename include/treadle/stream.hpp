// An operation over a sequence of inputs.
#pragma once

#include <cstddef>
#include <deque>
#include <generator>
#include <ranges>
#include <stop_token>
#include <utility>

#include <treadle/operation.hpp>

namespace treadle {

namespace detail {

/// Calls whose outputs nobody has taken. They are cancelled and waited for when it goes, since they may refer to
/// inputs.
template <class Out>
struct CallsAhead {
  ~CallsAhead() {
    stop.request_stop();
    for (const Future<Out>& call : calls)
      if (call.completion()) wait_quietly(*call.completion());
  }
  Out take() {
    Future<Out> first = std::move(calls.front());
    calls.pop_front();
    return std::move(first).get();
  }

  std::stop_source stop;
  std::deque<Future<Out>> calls;
};

// GCC takes a coroutine's frame for a type that other files see, and objects to a caller's lambda in it.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif
template <class In, class Out>
std::generator<Out> stream_view(Operation<In, Out>& operation, auto inputs, size_t depth, std::stop_token stop) {
  CallsAhead<Out> ahead;
  const std::stop_callback forward(stop, [&ahead] { ahead.stop.request_stop(); });
  for (auto&& input : inputs) {
    throw_if_cancelled(stop);
    Future<Out>& call = ahead.calls.emplace_back(nullptr);  // first, so that no call is left out for want of memory
    call = operation.execute(std::forward<decltype(input)>(input), ahead.stop.get_token());
    if (ahead.calls.size() >= depth) co_yield ahead.take();
  }
  while (!ahead.calls.empty()) co_yield ahead.take();
}
#pragma GCC diagnostic pop

}  // namespace detail

/// The output for each of `inputs`, in order. At most `depth` inputs are taken ahead of the loop that reads it, so the
/// inputs may be endless; their calls run at once as far as the operation allows. An error, or leaving the loop,
/// cancels the rest.
template <class In, class Out, std::ranges::viewable_range Inputs>
std::generator<Out> stream(Operation<In, Out>& operation, Inputs&& inputs, size_t depth = 4,
                           std::stop_token stop = {}) {
  return detail::stream_view(operation, std::views::all(std::forward<Inputs>(inputs)), depth, std::move(stop));
}

}  // namespace treadle
