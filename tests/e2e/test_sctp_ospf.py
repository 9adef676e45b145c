"""The two sums that are not plain ones: SCTP's CRC, and OSPF's, which skips a password."""

import re
import struct

import pytest
from carried_frames import A6, B6, DATA, crc32c, datagram, icmp_error, ip
from made_captures import checksum, ethernet, spaced
from support import pktsmith, read_pcap, require_tool, run, write_pcap
from test_edits import edit, edit_and_warnings


def sctp(ports=(50000, 50001), has_crc=True):
    start, chunk = struct.pack(">HHI", *ports, 1), struct.pack(">BBHIHHI", 0, 3, 136, 1, 0, 0, 0) + DATA
    return start + (crc32c(start + bytes(4) + chunk) if has_crc else bytes(4)) + chunk


def carriers(message):
    return [
        ethernet(ip(132, message)),
        ethernet(datagram(9899, message, (A6, B6))),
        icmp_error(ip(132, message)),
    ]


def test_the_crc_follows_an_edit():
    for word in ("map=50001=2905", "sctp.dstport=2905"):
        assert edit(carriers(sctp()), word) == carriers(sctp((50000, 2905)))
    assert [frame[-len(sctp()) :] for frame in edit(carriers(sctp()), "swap=yes")] == [
        sctp((50001, 50000))
    ] * 3


def test_a_crc_that_offload_left_out_is_reported_and_mended():
    frames = [ethernet(ip(132, sctp(has_crc=has_crc))) for has_crc in (True, False)]
    frames.append(ethernet(ip(132, sctp()[:64], fragment=0x2000)))
    unchanged, [warning] = edit_and_warnings(frames)
    assert unchanged == frames and warning.startswith("sending 1 frame (number 2) with a wrong checksum")
    assert edit(frames, "checksums=fix") == [frames[0], frames[0], frames[2]]


@pytest.mark.parametrize("word", ["sctp.srcport=1..9", "size=100,200", "sign=yes", "byte@50=1,2"])
def test_a_built_crc_is_refused_where_it_cannot_follow(word):
    words = "build", "eth/ip/sctp", word, "count=2", "-o", "out.pcap"
    pktsmith(*words, re.search(r"the CRC of SCTP .* with (\S+)$", pktsmith(*words, status=2).stderr)[1])
    assert [frame[42:46] for _, frame in read_pcap("out.pcap")] == [bytes(4)] * 2


def ospf(area, password):
    start, hello = (
        struct.pack(">BBHII", 2, 1, 44, 1, area),
        bytes.fromhex("ffffff00 000a0201 00000028") + bytes(8),
    )
    return ethernet(
        ip(89, start + struct.pack(">HH", checksum(start + b"\0\1" + hello), 1) + password + hello)
    )


def test_tshark_agrees_with_the_sums():
    require_tool("tshark")
    frames = edit([ospf(0, b"pktsmith"), ospf(0, bytes(8))], "ospf.area_id=0.0.0.7..0.0.0.8")
    assert frames == [ospf(7, b"pktsmith"), ospf(8, bytes(8))]
    write_pcap("in.pcap", spaced(frames))
    streams = """in.pcap in.pcap frame=1 ospf.area_id=0.0.0.1..0.0.0.2 count=2
        eth/ip/ospf size=78,86 count=2 eth/ipv6/ospf ipv6.src=fe80::1..fe80::2 count=2
        eth/ip/ospf ospf.msg=update eth/ip/sctp ip.src=198.18.0.0/31 count=2
        eth/ipv6/sctp size=202 eth/ip/udp/sctp"""
    pktsmith("build", "--order", "sequence", *streams.split(), "-o", "out.pcap")
    details = run("tshark", "-n", "-r", "out.pcap", "-o", "sctp.checksum:CRC-32C", "-O", "ospf,sctp").stdout
    assert len(re.findall(r"^ {8}Checksum: 0x\w+ \[correct\]", details, re.M)) == 9
    assert len(re.findall(r"^ {4}Checksum \(CRC32C\): 0x\w+ \[correct\]", details, re.M)) == 4
    assert "Malformed" not in details
