// The settings of cross-checking, which the whole process shares.
#pragma once

#include <treadle/cross_check.hpp>

#include "runtime/queue.hpp"

namespace treadle::detail {

/// Quick enough for every submission. Throws `Error` if TREADLE_VALIDATE makes no sense.
bool is_cross_checking();

/// Whether this launch is one of the share to check.
bool is_sampled(const Program& program, double share);

/// Sends a report where `check` says, unless it is to be thrown.
void deliver(const CrossCheck& check, const CheckReport& report);

/// Submits a user's launches, cross-checking them if that is switched on.
Future<> submit_checked(Queue& queue, const std::shared_ptr<Recording>& recording);

}  // namespace treadle::detail
