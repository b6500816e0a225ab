"""Times contenders in turn."""

import math
import resource
import statistics
import time
from collections.abc import Callable, Sequence

#: Runs some calls and waits for them.
Batch = Callable[[], object]
#: Makes a batch of so many calls.
Batcher = Callable[[int], Batch]

# A batch lasts about this long, so that submitting and waiting, up to 40 µs, is 1% of it.
BATCH_SECONDS = 4e-3
MOST_CALLS = 500
# Rounds go on until each contender has had this long, within these limits.
CONTENDER_SECONDS = 30e-3
ROUNDS = range(5, 15)
# Another thread's time is counted at each tick of the scheduler, and this is more than one.
PAUSE_SECONDS, MOST_PAUSES = 12e-3, 40
# On the CPU each contender has this many turns, of this many batches.
CPU_TURNS, CPU_BATCHES, CPU_PATIENCE_SECONDS = 2, 3, 40e-3


def seconds(batch: Batch) -> float:
    """The time that one run takes, by the host's clock."""
    start = time.perf_counter()
    batch()
    return time.perf_counter() - start


def calibrate(batcher: Batcher, copies: int) -> tuple[Batch, int]:
    """A batch that is long enough to time and has been replayed, with its number of calls."""

    def warmed(calls: int) -> tuple[Batch, float]:
        batch = batcher(calls)
        return batch, min(seconds(batch), seconds(batch), seconds(batch))

    batch, taken = warmed(copies)
    calls = min(int(BATCH_SECONDS / taken * copies), MOST_CALLS) // copies * copies
    return (warmed(calls)[0], calls) if calls > copies else (batch, copies)


def settle() -> None:
    """Waits for the process's threads to fall idle: some pools spin long after their work."""
    for _ in range(MOST_PAUSES):
        start = time.process_time()
        time.sleep(PAUSE_SECONDS)
        if time.process_time() - start < PAUSE_SECONDS / 4:
            return


def undisturbed(batch: Batch, count: int) -> list[float]:
    """The times of the `count` quickest runs. While threads have to queue for a core, it tries again for a while."""
    times: list[float] = []
    clean = 0
    while len(times) < count or (clean < count and sum(times) < CPU_PATIENCE_SECONDS):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_nivcsw
        times.append(seconds(batch))
        clean += resource.getrusage(resource.RUSAGE_SELF).ru_nivcsw == before
    return sorted(times)[:count]


def cpu_microseconds(batchers: Sequence[Batcher], copies: int) -> list[float]:
    """As `microseconds`, but the better of two long turns, since each must wait for the last one's threads."""
    best = [math.inf] * len(batchers)
    for _ in range(CPU_TURNS):
        for index, batcher in enumerate(batchers):
            settle()
            once = best[index] if best[index] < math.inf else undisturbed(batcher(1), 2)[0]
            calls = max(min(int(BATCH_SECONDS / once), MOST_CALLS) // copies, 1) * copies
            # Calls so slow that they cannot go through all copies in the time of three batches do not wait for memory.
            calls = max(min(calls, int(3 * BATCH_SECONDS / once)), 1)
            best[index] = min(best[index], statistics.median(undisturbed(batcher(calls), CPU_BATCHES)) / calls)
    return [taken * 1e6 for taken in best]


def microseconds(batchers: Sequence[Batcher], copies: int, on_cpu: bool) -> list[float]:
    """The median time of each contender's calls."""
    if on_cpu:
        return cpu_microseconds(batchers, copies)
    batches = [calibrate(batcher, copies) for batcher in batchers]
    times: list[list[float]] = [[] for _ in batches]
    for turn in range(ROUNDS.stop):
        if turn >= ROUNDS.start and sum(map(sum, times)) > CONTENDER_SECONDS * len(batches):
            break
        for (batch, _), taken in zip(batches, times, strict=True):
            taken.append(seconds(batch))
    return [statistics.median(taken) / calls * 1e6 for (_, calls), taken in zip(batches, times, strict=True)]
