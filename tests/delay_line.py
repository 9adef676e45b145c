"""Two tun devices, near and far, with a delay in milliseconds each way. It drops no bursts."""

import fcntl
import os
import select
import struct
import sys
import time
from collections import deque

TUNSETIFF, TUN_WITHOUT_HEADER = 0x400454CA, 0x1001


def open_tun(name):
    tun = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tun, TUNSETIFF, struct.pack("16sH22x", name, TUN_WITHOUT_HEADER))
    return tun


delay_s, near, far = float(sys.argv[1]) / 1000, open_tun(b"near"), open_tun(b"far")
packets = deque()
print("ready", flush=True)
while True:
    wait_s = max(packets[0][0] - time.monotonic(), 0) if packets else None
    for tun in select.select([near, far], [], [], wait_s)[0]:
        packets.append((time.monotonic() + delay_s, near + far - tun, os.read(tun, 65536)))
    while packets and packets[0][0] <= time.monotonic():
        os.write(*packets.popleft()[1:])
