"""Captures as people have them: each oddity is put right or refused by name."""

import gzip
import json
import os
import resource
import signal
import struct
import subprocess
import zlib
from pathlib import Path

import pytest
from made_captures import MAC_A, MS, S, block, pcap, pcapng, spaced, udp, udp_packet
from support import PKTSMITH, pktsmith, read_pcap, run, sample_capture, tshark, write_pcap

FRAMES = [udp(60 + 7 * i, port=i + 1) for i in range(5)]
TIMED = spaced(FRAMES)
SENT = spaced(FRAMES, start_ns=0)


def replay(*words, **options):
    """The frames that are sent, and the warnings."""
    done = pktsmith("send", "-i", "file:out.pcap", "--json", *words, **{"text": False, **options})
    return read_pcap("out.pcap"), json.loads(done.stdout)["warnings"]


def replay_bytes(data, *words):
    Path("in.pcap").write_bytes(data)
    return replay("in.pcap", *words)


def refusal(data, *words):
    Path("in.pcap").write_bytes(data)
    done = pktsmith("send", "-i", "file:out.pcap", "in.pcap", *words, status=2)
    assert not Path("out.pcap").exists()
    return done.stderr.splitlines()[-1]


def with_fcs(frame):
    return frame + struct.pack("<I", zlib.crc32(frame))


FORMS = {
    "nanoseconds": pcap(TIMED),
    "microseconds": pcap(TIMED, tick_ns=1000),
    "big-endian": pcap(TIMED, ">", 1000),
    "big-endian nanoseconds": pcap(TIMED, ">"),
    "pcapng": pcapng(TIMED),
    "big-endian pcapng": pcapng(TIMED, ">"),
    "two interfaces": pcapng(TIMED, interfaces=[(1, 65535)] * 2),
    "two sections": pcapng(TIMED[:2]) + pcapng(TIMED[2:]),
    "gzip": gzip.compress(pcap(TIMED)),
    "gzip in two members": gzip.compress(pcapng(TIMED)[:99]) + gzip.compress(pcapng(TIMED)[99:]),
    "across 2038": pcap(spaced(FRAMES, start_ns=2**31 * S - 2 * MS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_frames(form):
    assert replay_bytes(FORMS[form]) == (SENT, [])


@pytest.mark.parametrize("source", ["-", "/dev/stdin"])
def test_a_pipe_is_read_once_and_loops(source, tmp_path):
    spool = tmp_path / "spool"
    spool.mkdir()
    sent, _ = replay(source, "loop=3", input=FORMS["gzip"], env={**os.environ, "TMPDIR": str(spool)})
    assert [frame for _, frame in sent] == FRAMES * 3
    assert not list(spool.iterdir())


def cooked(packet, protocol=0x0800, direction=0, hardware=1):
    return struct.pack(">HHH8sH", direction, hardware, 6, MAC_A, protocol) + packet


LINK_TYPES = {
    "SLL": (113, lambda packet, protocol: cooked(packet, protocol)),
    "SLL2": (276, lambda packet, protocol: struct.pack(">HHIHBB8s", protocol, 0, 2, 1, 4, 6, MAC_A) + packet),
    "raw": (101, lambda packet, _: packet),
    "null": (0, lambda packet, protocol: struct.pack("<I", 2 if protocol == 0x0800 else 30) + packet),
    "loop": (108, lambda packet, protocol: struct.pack(">I", 2 if protocol == 0x0800 else 24) + packet),
}


@pytest.mark.parametrize("name", LINK_TYPES)
def test_other_link_types_get_an_ethernet_header(name):
    link_type, wrap = LINK_TYPES[name]
    packets = [
        (udp_packet(), 0x0800, "020000000002"),
        (udp_packet(source="2001:2::1", destination="2001:2::2"), 0x86DD, "020000000002"),
        (udp_packet(destination="239.129.2.3"), 0x0800, "01005e010203"),
        (udp_packet(source="2001:2::1", destination="ff02::1:2"), 0x86DD, "333300010002"),
    ]
    sent, [warning] = replay_bytes(pcap(spaced(wrap(*p[:2]) for p in packets), link_type=link_type))
    source = MAC_A if "SLL" in name else bytes.fromhex("020000000001")
    assert [frame for _, frame in sent] == [
        bytes.fromhex(destination) + source + struct.pack(">H", protocol) + packet
        for packet, protocol, destination in packets
    ]
    assert "given an Ethernet header" in warning


def test_cooked_llc_gets_a_length_and_netlink_is_left_out():
    llc = b"\x42\x42\x03" + bytes(35)
    records = [cooked(llc, 4, direction=1), cooked(bytes(40), 4, hardware=824), cooked(udp_packet())]
    sent, warnings = replay_bytes(pcap(spaced(records), link_type=113))
    assert [frame[:14].hex() for _, frame in sent] == [
        f"ffffffffffff{MAC_A.hex()}0026",
        f"020000000002{MAC_A.hex()}0800",
    ]
    assert "left out 1 frame (number 2) that Ethernet cannot carry" in warnings[1]


def test_the_filter_sees_converted_frames():
    records = [cooked(udp_packet(port=port)) for port in (1, 2, 1)]
    sent, _ = replay_bytes(pcap(spaced(records), link_type=113), "filter=udp src port 1")
    assert [(time_ns, frame[14:]) for time_ns, frame in sent] == [
        (t, udp_packet(port=1)) for t in (0, 2 * MS)
    ]


def record(captured_bytes, size, data=b""):
    return struct.pack("<IIII", 0, 0, captured_bytes, size) + data


DAMAGED_GZIP = FORMS["gzip"][:-8] + bytes(4) + FORMS["gzip"][-4:]
REFUSED = {
    "Wi-Fi": (pcap(TIMED, link_type=127), "802.11 plus radiotap header (Wi-Fi)"),
    "PPP": (pcap(TIMED, link_type=9), "link type PPP"),
    "empty": (b"", "is empty"),
    "text": (b"hello, this is no capture at all\n", "not a pcap or pcapng capture"),
    "header only": (pcap([]), "holds no frames"),
    "claims 11,000 bytes": (pcap([]) + record(11000, 11000, bytes(60)), "cut off inside its first frame"),
    "claims 4 GB": (pcap(TIMED) + record(0xFFFFFFFF, 0xFFFFFFFF, bytes(60)), "damaged at frame 6"),
    "damaged gzip": (DAMAGED_GZIP, "damaged gzip"),
    "only runts": (pcap(spaced([b"ab", b""])), "nothing that can be sent"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused_by_name_before_anything_is_sent(case):
    data, cause = REFUSED[case]
    message = refusal(data)
    assert cause in message and "in.pcap" in message


def test_a_folder_and_a_missing_file():
    Path("folder.pcap").mkdir()
    assert "is a folder" in pktsmith("send", "-i", "file:o", "folder.pcap", status=2).stderr
    assert "gone.pcap" in pktsmith("send", "-i", "file:o", "gone.pcap", status=2).stderr


@pytest.mark.parametrize(
    "data",
    [pcap(TIMED)[:-10], pcap(TIMED[:4]) + bytes(7), pcapng(TIMED)[:-10], gzip.compress(pcap(TIMED), 0)[:-20]],
    ids=["in the data", "in the header", "pcapng", "gzip"],
)
def test_a_cut_off_last_record(data):
    sent, [warning] = replay_bytes(data)
    assert sent == SENT[:4]
    assert "cut off after frame 4" in warning


def test_clipped_frames_are_padded():
    frames = [udp(1514, port) for port in range(1, 8)]
    write_pcap("in.pcap", [(time_ns, frame[:96], 1514) for time_ns, frame in spaced(frames)])
    sent, [warning] = replay("in.pcap")
    assert [frame for _, frame in sent] == [frame[:96] + bytes(1418) for frame in frames]
    assert "padded 7 frames (numbers 1, 2, 3, 4, 5, ...)" in warning

    replay("in.pcap", "checksums=fix")
    assert tshark("out.pcap", "frame.len", "udp.checksum.status") == [["1514", "1"]] * 7


def test_impossible_records():
    frame = FRAMES[0]
    late = struct.pack("<IIII", 0, S + 5, 60, 60) + frame
    data = pcap([]) + record(60, 20, frame) + record(0, 0) + record(60, 0xFFFFFFFF, frame) + late
    sent, warnings = replay_bytes(data)
    assert sent == [(0, frame), (S + 5, frame)]
    assert [warning.split(")")[0] for warning in warnings] == [
        "in.pcap: left out 2 frames (numbers 2, 3",
        "in.pcap: took the stored length of 1 frame (number 1",
        "in.pcap: mended the time of 1 frame (number 4",
    ]


def test_an_fcs_is_removed_where_it_shows():
    mixed = [FRAMES[0], *map(with_fcs, FRAMES[1:])]
    sent, [warning] = replay_bytes(pcap(spaced(mixed)))
    assert sent == SENT
    assert "FCS from 4 frames" in warning
    assert [frame for _, frame in replay("in.pcap", "fcs=keep")[0]] == mixed


def test_a_wrong_fcs_is_removed_where_the_file_or_the_user_says():
    frames = spaced(frame + b"oops" for frame in FRAMES)
    assert replay_bytes(pcap(frames, link_type=0x24000001))[0] == SENT
    assert replay_bytes(pcap(frames), "fcs=strip") == (SENT, [])


def test_a_capture_with_no_times():
    data = pcapng([]) + b"".join(block(3, struct.pack("<I", len(frame)) + frame) for frame in FRAMES)
    sent, [warning] = replay_bytes(data)
    assert [frame for _, frame in sent] == FRAMES
    assert "records no time" in warning
    assert replay("in.pcap", "gap=1ms") == (SENT, [])


ETHERNET_SAMPLES = """802.1D_spanning_tree.pcap 802.1ad_QinQ.pcap IGMP_V2.pcap LLDP_and_CDP.pcap
    afs.pcap dhcp-rfc3004.pcap dns_tcp.pcap gso-ipv4.pcap icmpv6.pcap
    ipv4_tcp_http_xml_tso.pcap ipv6-routing-header.pcap mpls-over-udp.pcap packeth-builder-udp9000.pcap
    ssh.pcap time_2039.pcap various_gre.pcap vxlan.pcap""".split()
CONVERTED_SAMPLES = {
    "LINKTYPE_RAW_ipv4.pcap": 0,
    "babel.pcap": 16,
    "quic_handshake.pcap": 4,
    "tcp-handshake-nano.pcap": 16,
}


@pytest.mark.parametrize("name", [*ETHERNET_SAMPLES, *CONVERTED_SAMPLES])
def test_samples_keep_their_bytes_and_times(name):
    recorded = read_pcap(sample_capture(name))
    theirs, ours = (CONVERTED_SAMPLES[name], 14) if name in CONVERTED_SAMPLES else (0, 0)
    sent, _ = replay(sample_capture(name))
    assert [(time_ns, frame[ours:]) for time_ns, frame in sent] == [
        (time_ns - recorded[0][0], frame[theirs:]) for time_ns, frame in recorded
    ]


def test_the_pcapng_sample_loses_its_fcs():
    sample = sample_capture("OSPFv2_Capture_FINAL.pcapng")
    run("editcap", "-F", "nsecpcap", sample, "plain.pcap")
    recorded = read_pcap("plain.pcap")
    sent, _ = replay(sample)
    assert [(time_ns + recorded[0][0], with_fcs(frame)) for time_ns, frame in sent] == recorded


def test_the_wifi_sample_is_refused():
    assert "Wi-Fi" in refusal(sample_capture("ieee802.11_htc.pcap").read_bytes())


def test_samples_have_right_checksums_after_rotation():
    names = (
        "afs dhcp-rfc3004 dns_tcp gso-ipv4 ipv4_tcp_http_xml_tso mpls-over-udp ssh vxlan tcp-handshake-nano"
    )
    sources = [sample_capture(f"{name}.pcap") for name in names.split()]
    replay("ip.src=198.18.0.9", "ip.ttl=1..200", *sources, "--order", "sequence")
    rows = tshark("out.pcap", "ip.src", "ip.checksum.status", "udp.checksum.status", "tcp.checksum.status",
                  options=["-E", "occurrence=f", "-Y", "!icmp"])  # fmt: skip
    assert len(rows) > 600
    assert {tuple(row[:2]) for row in rows} == {("198.18.0.9", "1")}
    assert "0" not in {status for row in rows for status in row[2:]}
    assert sum(row[2] == "1" for row in rows) > 400


def build(path, *words, **options):
    return pktsmith("build", "eth/ip/udp", *words, "-o", path, **options)


def test_writing_follows_links_and_keeps_the_mode():
    Path("real").mkdir()
    Path("link.pcap").symlink_to("real/target.pcap")
    build("link.pcap")
    Path("real/target.pcap").chmod(0o640)
    build("link.pcap", "count=2")
    assert Path("link.pcap").is_symlink() and os.listdir("real") == ["target.pcap"]
    assert len(read_pcap("real/target.pcap")) == 2
    assert Path("real/target.pcap").stat().st_mode & 0o777 == 0o640


def test_writing_to_a_fifo_and_to_devices():
    os.mkfifo("pipe")
    with subprocess.Popen(["cp", "pipe", "copy.pcap"]):
        build("pipe", "count=3")
    assert Path("pipe").is_fifo() and len(read_pcap("copy.pcap")) == 3
    build("/dev/null")
    assert Path("/dev/null").is_char_device()
    assert "No space left on device" in build("/dev/full", status=4).stderr


def test_a_failed_write_leaves_the_old_file():
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    Path("out.pcap").write_text("old")
    done = build("out.pcap", "size=1514", "count=1000", status=4, preexec_fn=limit_file_size)
    assert "cannot write out.pcap" in done.stderr
    assert os.listdir() == ["out.pcap"] and Path("out.pcap").read_text() == "old"


def test_a_capture_can_be_edited_in_place():
    write_pcap("same.pcap", TIMED)
    run(PKTSMITH, "build", "same.pcap", "eth.dst=02:00:00:00:00:09", "-o", "same.pcap")
    assert read_pcap("same.pcap") == [(t, bytes.fromhex("020000000009") + frame[6:]) for t, frame in SENT]
