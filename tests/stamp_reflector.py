"""A STAMP reflector written from RFC 8762, section 4.3, with faults to order. Settings come as JSON."""

import json
import socket
import struct
import sys
import time


def start_reflector(lab, address, enter=(), **settings):
    """It ends at once if that address has one already."""
    reflector = lab.start(*enter, sys.executable, __file__, json.dumps({"address": address, **settings}))
    reflector.stdout.readline()
    return reflector


def stamp(time_ns, is_ptp):
    seconds, ns = divmod(time_ns, 10**9)
    return struct.pack(
        "!II", *((seconds + 37, ns) if is_ptp else (seconds + 2208988800, (ns << 32) // 10**9))
    )


def reflect(address, port=862, stateful=False, ptp=False, size=None, hold_ms=0, claim_ms=0, **faults):
    """`faults` are lists of the sender's sequence numbers: deaf, mute, twice and late."""
    listener = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)
    listener.bind((address, port))
    print("ready", flush=True)
    counts, late = {}, []
    while True:
        request, sender = listener.recvfrom(65535)
        arrived_ns, sequence = time.time_ns(), int.from_bytes(request[:4], "big")
        fault = next((name for name, numbers in faults.items() if sequence in numbers), None)
        if fault == "deaf":
            continue
        counts[sender] = counts.get(sender, -1) + 1
        time.sleep(hold_ms / 1000)
        reply = struct.pack("!I", counts[sender] if stateful else sequence)
        reply += stamp(time.time_ns() + claim_ms * 10**6, ptp) + b"\0\1\0\0" + stamp(arrived_ns, ptp)
        reply = (reply + request[:14] + b"\0\0\xff\0\0\0" + request[44:])[:size]
        if fault == "late":
            late.append(reply)
            continue
        for packet in [reply] * {"mute": 0, "twice": 2, None: 1}[fault] + late:
            listener.sendto(packet, sender)
        late.clear()


if __name__ == "__main__":
    reflect(**json.loads(sys.argv[1]))
