"""Runs a node of a local cluster with `ray start` and the arguments given, until standard input closes."""

import atexit
import os
import shutil
import signal
import socket
import sys
import tempfile
import threading

# Ray reads these as it is imported.
os.environ.update(
    RAY_USAGE_STATS_ENABLED="0",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # so that Ray's other processes keep to loopback
    RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S="0",
    RAY_prestart_worker_first_driver="0",  # those are Python workers
)

from ray._private import node, ray_constants, services, utils  # noqa: E402
from ray.scripts import scripts  # noqa: E402

# Only this process may hold the link, so that the program sees it close if Ray fails.
link = socket.socket(fileno=os.dup(0))
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def end_with_program() -> None:
    link.recv(1)
    os.kill(os.getpid(), signal.SIGTERM)


def announce(address: str, _folder: str) -> None:
    link.sendall(f"{address}\n".encode())


# That setting also rules out a second node. Without it, Ray swaps loopback for an address that others can reach.
ray_constants.ENABLE_RAY_CLUSTER = True
services.get_node_ip_address = lambda *_, **__: "127.0.0.1"
# With the dashboard and usage reports off, this server's only act is to ask cloud providers' metadata services.
node.Node.start_api_server = lambda *_, **__: None
# The last step of starting, which would leave the address where other programs' `ray.init()` finds it.
utils.write_ray_address = announce

arguments = ["start", "--block", "--node-ip-address=127.0.0.1", "--disable-usage-stats", "--include-log-monitor=false"]
# Any free ports, so that nodes and clusters can share a machine.
arguments += ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
if "--head" in sys.argv:
    # The folder holds sockets, whose paths must be short. RAY_TMPDIR asks for the logs to be kept.
    folder = tempfile.mkdtemp(prefix="ray", dir=os.environ.get("RAY_TMPDIR", "/tmp"))
    if "RAY_TMPDIR" not in os.environ:
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    arguments.append(f"--temp-dir={folder}")
threading.Thread(target=end_with_program, daemon=True).start()
scripts.cli([*arguments, *sys.argv[1:]])
