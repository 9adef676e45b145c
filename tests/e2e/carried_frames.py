"""Frames such as carriers' and data centres' captures hold, put together with no help from pktsmith."""

import socket
import struct

from made_captures import MAC_A, MAC_B, arp, checksum, ethernet, packet, udp, udp_packet

A, B, A6, B6 = "198.18.0.1", "198.19.0.1", "2001:2::1", "2001:2::2"
ENDS = "198.19.200.1", "198.19.200.2"  # of the tunnels
DATA = bytes(i * 37 % 251 for i in range(120))
INNER, INNER6 = udp_packet(100), udp_packet(100, source=A6, destination=B6)
SEGMENT = struct.pack(">HHIIBBHHH", 40000, 5201, 1, 1, 5 << 4, 0x10, 512, 0, 0) + DATA[:100]
TCP = packet(6, SEGMENT, 16, A, B)


def address(text):
    return socket.inet_pton(socket.AF_INET6 if ":" in text else socket.AF_INET, text)


def summed(message, at):
    return message[:at] + struct.pack(">H", checksum(message)) + message[at + 2 :]


def typed(ethertype, carried, destination=MAC_B):
    return destination + MAC_A + struct.pack(">H", ethertype) + carried


def ip(protocol, carried, source=A, destination=B, ttl=64, fragment=0):
    fields = struct.pack(">BBHHHBBH", 0x45, 0, 20 + len(carried), 7, fragment, ttl, protocol, 0)
    return summed(fields + address(source) + address(destination), 10) + carried


def datagram(port, carried, hosts=ENDS, source_port=50000):
    return packet(17, struct.pack(">HHHH", source_port, port, 8 + len(carried), 0) + carried, 6, *hosts)


def labelled(carried, label=100):
    return typed(0x8847, struct.pack(">I", label << 12 | 0x140) + carried)


def gre(ethertype, carried):
    return ethernet(ip(47, summed(struct.pack(">HHII", 0x9000, ethertype, 0, 1) + carried, 4), *ENDS))


def gtp(carried, extensions=b""):
    header = struct.pack(">BBHI", 0x34 if extensions else 0x30, 255, len(extensions + carried), 9)
    return ethernet(datagram(2152, header + extensions + carried))


def pppoe(protocol, carried, protocol_bytes=2):
    carried = protocol.to_bytes(protocol_bytes, "big") + carried
    return typed(0x8864, struct.pack(">BBHH", 0x11, 0, 5, len(carried)) + carried)


def icmp_error(quote, words=0):
    return ethernet(ip(1, summed(struct.pack(">BBHBBH", 11, 0, 0, 0, words, 0) + quote, 2), "198.19.9.1", A))


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return struct.pack("<I", crc ^ 0xFFFFFFFF)


def sctp():
    start, chunk = struct.pack(">HHI", 50000, 50001, 1), struct.pack(">BBHIHHI", 0, 3, 136, 1, 0, 0, 0) + DATA
    return ethernet(ip(132, start + crc32c(start + bytes(4) + chunk) + chunk))


def cdp():
    message = summed(struct.pack(">BBHHH", 2, 180, 0, 1, 104) + b"switch-one" * 10, 2)
    return typed(
        8 + len(message), bytes.fromhex("aaaa03 00000c 2000") + message, bytes.fromhex("01000ccccccc")
    )


def ospf():
    hello = bytes.fromhex("ffffff00 000a 02 01 00000028") + bytes(8) + DATA[:60]
    message = summed(struct.pack(">BBHII", 2, 1, 24 + len(hello), 1, 0) + bytes(12) + hello, 12)
    return ethernet(ip(89, message, A, "224.0.0.5", ttl=1), destination=bytes.fromhex("01005e000005"))


def neighbour_solicitation(target=B6, source=A6):
    group = address("ff02::1:ff00:0")[:13] + address(target)[13:]
    message = struct.pack(">BBHI", 135, 0, 0, 0) + address(target) + b"\1\1" + MAC_A
    made = packet(58, message, 2, source, socket.inet_ntop(socket.AF_INET6, group))
    return ethernet(made[:7] + b"\xff" + made[8:], destination=b"\x33\x33" + group[12:])


VXLAN = bytes.fromhex("0800000000000700")
LABEL_EXTENSION = summed(bytes.fromhex("20000000 00080101 00064101"), 2)
LARGE = udp_packet(400)[20:]
LLDP = b"\2\7\4" + MAC_A + b"\4\5\5eth1\6\2\0\x78\x0a\x64" + b"switch-one" * 10 + bytes(2)
LACP = b"\1\1\1\x14\x80\0" + MAC_A + bytes(10) + b"\2\x14" + bytes(18) + b"\3\x10" + bytes(66)

FRAMES = {
    "udp": udp(200),
    "tcp6": ethernet(packet(6, SEGMENT, 16, A6, B6)),
    "arp": arp() + bytes(18),
    "tagged": typed(0x88A8, bytes.fromhex("0005 8100 0006 0800") + TCP),
    "mpls": labelled(TCP),
    "mpls6": labelled(INNER6),
    "pseudowire": labelled(ethernet(INNER, *map(bytes.fromhex, ("00005e005301", "00005e005302")))),
    "pseudowire-word": labelled(bytes(4) + ethernet(TCP), 101),
    "pppoe": pppoe(0x21, TCP),
    "pppoe6": pppoe(0x57, INNER6, 1),
    "lcp": pppoe(0xC021, struct.pack(">BBH", 9, 1, 4 + len(DATA)) + DATA),
    "gtp": gtp(INNER),
    "gtp-5g": gtp(INNER6, bytes.fromhex("000000c0 01123485 01100900")),
    "gre": gre(0x0800, TCP),
    "erspan": gre(0x88BE, bytes.fromhex("1001000100000000") + ethernet(INNER)),
    "vxlan": ethernet(datagram(4789, VXLAN + ethernet(TCP))),
    "vxlan-lldp": ethernet(datagram(4789, VXLAN + typed(0x88CC, LLDP))),
    "nsh": ethernet(datagram(4790, bytes.fromhex("0c00000400000700 0fc20201000001ff") + INNER)),
    "ip-in-ip": ethernet(ip(4, TCP, *ENDS)),
    "lisp": ethernet(datagram(4341, bytes(8) + TCP)),
    "quote": icmp_error(INNER),
    "short-quote": icmp_error(INNER[:28]),
    "tcp-quote": icmp_error(TCP[:28]),
    "extended-quote": icmp_error(INNER + LABEL_EXTENSION, 32),
    "quote6": ethernet(packet(58, struct.pack(">BBHI", 3, 0, 0, 0) + INNER6, 2, "2001:2::9", A6)),
    "first-fragment": ethernet(ip(17, LARGE[:200], fragment=0x2000)),
    "last-fragment": ethernet(ip(17, LARGE[200:], fragment=25)),
    "sctp": sctp(),
    "ospf": ospf(),
    "solicitation": neighbour_solicitation(),
    "multicast": ethernet(
        udp_packet(100, destination="233.252.0.1"), destination=bytes.fromhex("01005e7c0001")
    ),
    "cdp": cdp(),
    "lldp": typed(0x88CC, LLDP),
    "lacp": typed(0x8809, LACP),
}
