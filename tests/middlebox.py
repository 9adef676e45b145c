"""A wire with a fault in it: python3 middlebox.py FROM TO CODE.

CODE runs for each UDP or TCP frame, with `frame` (a bytearray) and its number `n`. It may change the frame,
or set `out` to the frames that go on in its place. Other frames pass both ways as they are."""

import contextlib
import select
import socket
import struct
import sys

SOL_PACKET, PACKET_AUXDATA, PACKET_IGNORE_OUTGOING, VLAN_VALID = 263, 8, 23, 0x10
SO_RCVBUFFORCE = 33


def checksum(data):
    total = sum(struct.unpack(f"!{(len(data) + 1) // 2}H", bytes(data) + bytes(len(data) % 2)))
    return struct.pack("!H", 0xFFFF - (total % 0xFFFF or 0xFFFF))


def mend(frame, ip=14):
    """Makes the lengths and checksums of IPv4 and UDP right."""
    udp = ip + 20
    frame[ip + 2 : ip + 4] = struct.pack("!H", len(frame) - ip)
    frame[udp + 4 : udp + 6] = struct.pack("!H", len(frame) - udp)
    frame[ip + 10 : ip + 12] = frame[udp + 6 : udp + 8] = bytes(2)
    frame[ip + 10 : ip + 12] = checksum(frame[ip:udp])
    value = checksum(frame[ip + 12 : udp] + b"\0\x11" + frame[udp + 4 : udp + 6] + frame[udp:])
    frame[udp + 6 : udp + 8] = value if any(value) else b"\xff\xff"


def open_port(name):
    port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    port.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
    port.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
    port.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 26)
    with contextlib.suppress(PermissionError):
        port.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 26)
    port.bind((name, 3))
    return port


def receive(port):
    data, notes, _, _ = port.recvmsg(65536, 64)
    status, _, _, _, _, tci, tpid = struct.unpack("IIIHHHH", notes[0][2])
    tag = struct.pack("!HH", tpid, tci) if status & VLAN_VALID else b""
    return bytearray(data[:12] + tag + data[12:])


def is_load(frame):
    at = 16 if frame[12:14] == b"\x81\x00" else 12
    protocol = {b"\x08\x00": 11, b"\x86\xdd": 8}.get(bytes(frame[at : at + 2]))
    return protocol and frame[at + protocol] in (6, 17)


def main(near, far, code):
    near, far, code = open_port(near), open_port(far), compile(code, "fault", "exec")
    names = {"mend": mend, "n": 0, "far": far}
    print("ready", flush=True)
    while True:
        for port in select.select([near, far], [], [])[0]:
            frame = receive(port)
            names.update(frame=frame, out=[frame])
            if port is near and is_load(frame):
                exec(code, names)
                names["n"] += 1
            for each in names["out"]:
                (far if port is near else near).send(each)


if __name__ == "__main__":
    main(*sys.argv[1:])
