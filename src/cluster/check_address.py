"""Writes a line to the socket on standard input if a driver on this machine can join the cluster at HOST:PORT."""

import os
import socket
import sys

address = sys.argv[1]
host, _, port = address.rpartition(":")
if not host or not port.isdecimal() or int(port) > 65535:
    sys.exit("an address is HOST:PORT")
try:
    # Ray itself would go on trying for minutes.
    with socket.create_connection((host.strip("[]"), int(port)), timeout=10) as connection:
        own_address = connection.getsockname()[0]
except OSError as error:
    sys.exit(str(error))

try:
    from ray import _raylet

    nodes = _raylet.GcsClient(address=address).get_all_node_info(timeout=10).values()
except Exception as error:
    sys.exit(str(error))

# The driver attaches to the node with its own address, or else to the head, through a socket file.
alive = [node for node in nodes if node.state == node.ALIVE]
candidates = [node for node in alive if node.node_manager_address == own_address]
if not any(os.path.exists(node.raylet_socket_name) for node in candidates or [n for n in alive if n.is_head_node]):
    sys.exit(f"this machine ({own_address}) is not one of its nodes; run `ray start --address={address}` here first")
os.write(0, b"\n")
