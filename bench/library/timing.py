"""Times contenders in turn."""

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


def microseconds(batchers: Sequence[Batcher], copies: int, on_cpu: bool) -> list[float]:
    """The median time of each contender's calls."""
    batches = [calibrate(batcher, copies) for batcher in batchers]
    times: list[list[float]] = [[] for _ in batches]
    for turn in range(ROUNDS.stop):
        if turn >= ROUNDS.start and sum(map(sum, times)) > CONTENDER_SECONDS * len(batches):
            break
        for (batch, _), taken in zip(batches, times, strict=True):
            if on_cpu:
                settle()
            taken.append(seconds(batch))
    return [statistics.median(taken) / calls * 1e6 for (_, calls), taken in zip(batches, times, strict=True)]
