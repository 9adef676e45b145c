"""python3 tcp_transfer.py receive, or send BYTES ADDRESS...: TCP transfers, side by side.

The sender prints what the kernel says of each: its port, and the bytes that it sent and sent again."""

import json
import os
import socket
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

PORT, TIMEOUT_S = 5201, 60
BYTES_SENT_AT = 200  # in struct tcp_info, before tcpi_bytes_retrans


def drain(connection):
    with connection:
        while not (connection.recv(1 << 20) or b"!").endswith(b"!"):
            pass


def send(connection):
    with connection:
        connection.sendall(bytes(int(sys.argv[2]) - 1) + b"!")
        connection.recv(1)  # the receiver closes when it has all
        info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 256)
        return connection.getsockname()[1], struct.unpack_from("QQ", info, BYTES_SENT_AT)


os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # veth reorders frames between CPUs
socket.setdefaulttimeout(TIMEOUT_S)
with ThreadPoolExecutor(4) as pool:
    if sys.argv[1] == "send":
        connections = [socket.create_connection((address, PORT)) for address in sys.argv[3:]]
        print(json.dumps(dict(pool.map(send, connections))))
    else:
        server = socket.create_server(("", PORT), family=socket.AF_INET6, dualstack_ipv6=True)
        print("ready", flush=True)
        while True:
            pool.submit(drain, server.accept()[0])
