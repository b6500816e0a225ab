"""Times the library beside PyTorch. A ratio is the peer's time over Treadle's."""

import argparse
import importlib
import json
import pkgutil
import random
import statistics
import sys
from pathlib import Path

import ggml
import torch
from case import defaults, drawers, find
from run import Row, run_case

import treadle

BACKENDS = ("cuda", "vulkan", "webgpu", "opencl", "cpu")
# The exit status that tells ./dev that the filters are for another benchmark.
NO_CASE = 3


def parse_arguments() -> argparse.Namespace:
    """The command line."""
    parser = argparse.ArgumentParser(prog="bench/library", description=__doc__)
    parser.add_argument(
        "filters",
        nargs="*",
        help="[BACKEND/]CASE[@VARIANT], or any part of a default case's name",
    )
    parser.add_argument(
        "--device",
        help="use this device alone, such as cuda:1; it may be a software adapter",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    parser.add_argument(
        "--sweep",
        type=int,
        metavar="COUNT",
        help="draw this many cases that contain a filter",
    )
    parser.add_argument("--seed", type=int, default=1, help="for the sweep")
    parser.add_argument(
        "--against-cuda",
        action="store_true",
        help="give other GPU back ends CUDA's peers",
    )
    return parser.parse_args()


def chosen(backend: str, filters: list[str]) -> list[str]:
    """The cases that the filters name for a back end."""
    names = []
    for text in filters:
        name = text.removeprefix(f"{backend}/")
        if find(name.partition("@")[0]):
            names.append(name)
        else:
            names += [job.split("/", 1)[1] for job in defaults if job.startswith(f"{backend}/") and text in job]
    return names


def drawn(backend: str, filters: list[str], count: int, seed: int) -> list[str]:
    """Cases for the sweep, from each source in turn. There are more than `count`, as some will have no peer."""
    rng = random.Random(seed)
    names = dict.fromkeys(drawer(rng, backend) for _ in range(count) for drawer in drawers)
    return [name for name in names if any(text in name for text in filters)]


def open_device(backend: str, wanted: str | None) -> treadle.Device | None:
    """The wanted device if it is of this back end, or with none wanted its first that is not a software adapter."""
    if wanted:
        return treadle.Device(wanted) if wanted.startswith(backend) else None
    found = treadle.devices(backend)
    for info in found:
        if info.usable and info.kind != "software":
            return treadle.Device(info.id)
    print(f"bench: {backend} is skipped: {found[0].skipped}", file=sys.stderr)
    return None


def show(backend: str, row: Row, as_json: bool) -> None:
    """Prints a row."""
    if as_json:
        print(json.dumps({"device": backend} | {key: value for key, value in vars(row).items() if key != "right"}))
        return
    peer = f"{row.peer:<10} {row.peer_us:>10.2f} {row.peer_us / row.us:>6.2f}" if row.peer_us else "-"
    print(f"{backend:<7}{row.case:<56} {row.us:>10.2f} {peer:<28} {row.error:>8.1e}{'' if row.right else '  WRONG'}")


def summarise(backend: str, rows: list[Row]) -> None:
    """Prints the sweep's geometric mean and its worst cases."""
    ratios = sorted((row.peer_us / row.us, row.case) for row in rows if row.peer_us)
    if ratios:
        mean = statistics.geometric_mean(ratio for ratio, _ in ratios)
        worst = ", ".join(f"{name} {ratio:.2f}" for ratio, name in ratios[:5])
        print(
            f"{backend}: geometric mean {mean:.2f} over {len(ratios)} cases; worst: {worst}",
            file=sys.stderr,
        )


def run_all(device: treadle.Device, names: list[str], arguments: argparse.Namespace) -> bool:
    """Returns whether every case ran and was right."""
    rows: list[Row] = []
    right = True
    # ggml has few of the operations, and a sweep is of those.
    needs_peer = (
        bool(arguments.sweep) and device.backend == "vulkan" and not arguments.against_cuda and bool(ggml.library())
    )
    for name in names:
        if arguments.sweep and sum(bool(row.peer_us) or not needs_peer for row in rows) >= arguments.sweep:
            break
        try:
            found = run_case(device, name, arguments.against_cuda, needs_peer)
        except Exception as error:
            print(f"bench: {device.backend} {name} failed: {error!r}", file=sys.stderr)
            found, right = [], False
        for row in found:
            show(device.backend, row, arguments.json)
        rows += found
    if arguments.sweep:
        summarise(device.backend, rows)
    return right and all(row.right for row in rows)


def main() -> int:
    """Returns the exit status."""
    arguments = parse_arguments()
    for family in pkgutil.iter_modules([str(Path(__file__).parent / "families")]):
        importlib.import_module(f"families.{family.name}")
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    filters = arguments.filters or [""]
    jobs = {
        backend: drawn(backend, filters, arguments.sweep, arguments.seed)
        if arguments.sweep
        else chosen(backend, filters)
        for backend in BACKENDS
    }
    if not any(jobs.values()):
        return NO_CASE
    right = True
    for backend, names in jobs.items():
        if names and (device := open_device(backend, arguments.device)):
            right &= run_all(device, names, arguments)
    return 0 if right else 1


sys.exit(main())
