// The schedule of an operation whose every result depends on a summary of its whole line.
#pragma once

#include <treadle/kernel/cuda/cluster.hpp>

#include "ops/reduce/kernels/summaries.hpp"

namespace treadle::reduce {

/// A summary as it passes between groups.
using Words = vec<uint32_t, summary_bytes / 4>;

template <class To, class From>
To repacked(const From& from) {
  To to{};
  __builtin_memcpy(static_cast<void*>(&to), &from, std::min(sizeof(To), sizeof(From)));
  return to;
}

/// Sends the group's summary to the whole cluster, and gives each of eight neighbouring threads one group's.
template <class Summary>
Summary exchange_in_cluster(const Summary& summary) {
  TREADLE_SHARED Words posted[cluster_groups];
  const uint32_t thread = local_id().x;
  sm90::wait_for_cluster();
  if (thread < cluster_groups)
    sm90::store_in_cluster(sm90::in_group(sm80::shared_address(&posted[sm90::cluster_rank()]), thread),
                           repacked<std::array<uint32_t, 4>>(summary));
  sm90::arrive_in_cluster();
  sm90::wait_for_cluster();
  return repacked<Summary>(posted[thread % cluster_groups]);
}

/// Summarises the cursor's part and writes its results. The last stretch is still held by then; earlier ones are read
/// again, latest first, while a cache has them. A line has at most as many parts as a team has threads.
template <class Cursor, class Operation>
void transform(const Lines& lines, Phase phase, std::span<Words> parts, Cursor& cursor, Operation operation) {
  using Summary = typename Operation::Summary;
  if constexpr (Cursor::clustered) {
    sm90::run_in_clusters<cluster_groups>();
    sm90::announce_to_cluster();
    phase = Phase::both;
  }
  const uint32_t stretches = cursor.stretches();
  const size_t first_part = size_t{cursor.line} * lines.parts;
  Summary own;
  if (phase == Phase::finish && cursor.member < lines.parts) own = repacked<Summary>(parts[first_part + cursor.member]);
  for (uint32_t stretch = 0; stretch < (phase <= Phase::summarize ? stretches : 0); ++stretch) {
    cursor.seek(stretch);
    operation.load(cursor);
    operation.absorb(cursor, own);
  }

  Summary whole = own;
  if (phase != Phase::apply) operation.share(whole, cursor.team());
  if constexpr (Cursor::clustered) {
    whole = exchange_in_cluster(whole);
    operation.share(whole, GpuTeam{cluster_groups, 1});
  }
  if (phase == Phase::summarize) {
    if (cursor.leads()) parts[first_part + cursor.part] = repacked<Words>(whole);
    return;
  }

  operation.settle(cursor, phase == Phase::both ? own : whole, whole);
  for (uint32_t left = stretches; left > 0; --left) {
    cursor.seek(left - 1);
    if (phase != Phase::both || left != stretches) operation.reload(cursor);
    operation.write(cursor);
  }
}

/// A kernel template's instances for `T`, in the order of `Form`.
#define TREADLE_FORMS(kernel, T)                                                              \
  std::array {                                                                                \
    &kernel<T, Form::vectors>, &kernel<T, Form::elements>, &kernel<T, Form::cluster_vectors>, \
        &kernel<T, Form::cluster_elements>                                                    \
  }

}  // namespace treadle::reduce
