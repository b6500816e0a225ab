// The cluster and the pool that the tests share, since each process of Ray's takes a second to start.
#pragma once

#include <gmock/gmock.h>

#include "cluster/probe.hpp"

namespace treadle::test {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

inline constexpr size_t mebibyte = 1 << 20;

/// Two nodes, with cores and GPUs that only Ray believes in: the head has 5 and two of 1 GiB, the other 1 and one of 4.
const Cluster& cluster();
/// Two workers that hold four of the head's cores. Each has 64 MiB, and holds 1.
const Probes& shared_pool();
void close_shared_pool();

/// Orders for the values from 0.
std::vector<Order> orders(size_t count, Order::Act act = Order::nothing);
/// Waits, for long enough on any machine, until `holds` does.
bool eventually(const std::function<bool()>& holds);
/// Whether this process and the shell that started it are all that live in their namespace.
bool is_alone();

}  // namespace treadle::test
