"""Replay: timing, picking, editing, and frames that the port cannot carry."""

import json
import resource
import struct
import time
from pathlib import Path

import pytest
from made_captures import MAC_A, MAC_B, MS, US, S, arp, checksum, ethernet, pcap, spaced, tcp, udp, udp_packet
from support import BUILD, WHATEVER_THE_RATE, pktsmith, read_pcap, tshark, write_pcap


def replay(*words, **options):
    done = pktsmith("send", "-i", "file:out.pcap", "--json", *words, **options)
    return read_pcap("out.pcap"), json.loads(done.stdout)["warnings"]


def refusal(*words):
    return pktsmith("send", "-i", "file:out.pcap", *words, status=2).stderr


def capture(times_ns, path="in.pcap", first_port=1):
    """Each frame's source port is its number."""
    return write_pcap(path, [(time_ns, udp(port=first_port + i)) for i, time_ns in enumerate(times_ns)])


def times(*words):
    return [time_ns for time_ns, _ in replay(*words)[0]]


def ports(sent):
    return [int.from_bytes(frame[34:36], "big") for _, frame in sent]


@pytest.mark.parametrize(
    ("words", "expected_ms"),
    [
        ([], [0, 1000, 1100]),
        (["speed=2"], [0, 500, 550]),
        (["speed=0.1"], [0, 10000, 11000]),
        (["max-gap=200ms"], [0, 200, 300]),
        (["max-gap=200ms", "speed=2"], [0, 100, 150]),
        (["gap=5ms"], [0, 5, 10]),
        (["rate=100pps"], [0, 10, 20]),
        (["rate=672k"], [0, 1, 2]),
        (["--rate", "100pps"], [0, 10, 20]),
        (["start=1s"], [1000, 2000, 2100]),
        (["count=2"], [0, 1000]),
        (["--duration", "1050ms"], [0, 1000]),
        (["loop=2", "loop-gap=3s"], [0, 1000, 1100, 4100, 5100, 5200]),
    ],
    ids=str,
)
def test_timing(words, expected_ms):
    capture([7 * S, 8 * S, 8100 * MS])
    assert times("in.pcap", *words) == [ms * MS for ms in expected_ms]


def test_every_pass_keeps_its_timing():
    recorded = [0, 100 * MS, 700 * MS, S]
    sent = times(capture(recorded), "loop=3")
    passes = [sent[i : i + 4] for i in (0, 4, 8)]
    assert [[time_ns - one[0] for time_ns in one] for one in passes] == [recorded] * 3
    assert sent[-1] == 3 * S


def test_an_endless_loop_pauses_after_every_pass():
    sent = times(capture([0, MS]), "loop=forever", "loop-gap=100ms", "--duration", "1s")
    assert sent == [start * 101 * MS + offset for start in range(10) for offset in (0, MS)]


def test_error_does_not_build_up():
    write_pcap("in.pcap", spaced([udp()] * 60_000))
    sent = times("in.pcap", "speed=3")
    assert len(sent) == 60_000
    assert max(abs(time_ns - i * MS / 3) for i, time_ns in enumerate(sent)) < 1


def test_time_that_jumps_and_runs_backwards():
    capture([0, 65536 * S, MS, 3 * MS])
    sent, (backward, jump) = replay("in.pcap")
    assert [time_ns for time_ns, _ in sent] == [0, 65536 * S, 65536 * S, 65536 * S + 2 * MS]
    assert "backwards at 1 frame (number 3)" in backward
    assert "(number 2)" in jump and "18 h 12 min" in jump and "max-gap=" in jump

    sent, warnings = replay("in.pcap", "max-gap=1s")
    assert [time_ns for time_ns, _ in sent] == [0, S, S, S + 2 * MS]
    assert warnings == [backward]


@pytest.mark.parametrize("percent", [10, 50, 100])
def test_a_share_of_the_link_with_mixed_sizes(percent):
    write_pcap("in.pcap", spaced([udp(60), udp(1514), udp(60)]))
    sent, _ = replay("in.pcap", f"rate={percent}%", "loop=100", "--link-speed", "10G")
    wire_bits = 0
    for time_ns, frame in sent:
        assert abs(time_ns - wire_bits * 10 / percent) <= 1
        wire_bits += (len(frame) + 24) * 8
    assert len(sent) == 300


@pytest.mark.parametrize(
    ("words", "numbers"),
    [
        (["frame=3"], [3]),
        (["frame=4..6"], [4, 5, 6]),
        (["frame=8..99"], [8, 9, 10]),
        (["frame=9,2..4,3"], [2, 3, 4, 9]),
        (["filter=udp src portrange 5-7"], [5, 6, 7]),
        (["frame=1..6", "filter=udp src portrange 5-7"], [5, 6]),
    ],
    ids=str,
)
def test_picking_keeps_the_recorded_times(words, numbers):
    sent, _ = replay(capture(range(0, 10 * MS, MS)), *words)
    assert ports(sent) == numbers
    assert [time_ns for time_ns, _ in sent] == [(number - numbers[0]) * MS for number in numbers]


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("frame=4", "has no frame 4; give frame= from 1 to 3"),
        ("filter=tcp", 'matches the filter "tcp"'),
        ("filter=udp prot 5", "syntax error"),
        ("vlan.id=5", "has the field vlan.id"),
        ("tcp.srcport=1..9", "has the field tcp.srcport"),
        ("ip.src#2=198.18.0.7", "has the field ip.src#2"),
        ("size=20", "frame 1 of in.pcap"),
    ],
)
def test_what_no_frame_allows_is_refused(word, message):
    assert message in refusal(capture([0, 1, 2]), word)
    assert not Path("out.pcap").exists()


def test_several_captures_at_once():
    capture([5 * S, 5 * S + 10 * MS, 5 * S + 20 * MS], "a.pcap")
    capture([9 * S, 9 * S + 4 * MS, 9 * S + 15 * MS], "b.pcap", first_port=11)
    sent, _ = replay("a.pcap", "b.pcap", "start=1ms")
    assert ports(sent) == [1, 11, 12, 2, 13, 3]
    assert [time_ns // MS for time_ns, _ in sent] == [0, 1, 5, 10, 16, 20]
    assert ports(replay("a.pcap", "b.pcap", "--order", "sequence")[0]) == [1, 2, 3, 11, 12, 13]


def test_thousands_of_one_frame_files_with_few_descriptors():
    paths = [capture([0], f"{i}.pcap", first_port=i) for i in range(1, 2001)]
    sent, _ = replay(*paths, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert sorted(ports(sent)) == list(range(1, 2001))


def offloaded(frame, sum_at):
    return frame[:sum_at] + b"\x12\x34" + frame[sum_at + 2 :]


def test_unfinished_checksums_stay_unless_asked():
    frames = [offloaded(udp(), 40), udp(), offloaded(tcp(100), 50)]
    write_pcap("in.pcap", spaced(frames))
    sent, [warning] = replay("in.pcap")
    assert [frame for _, frame in sent] == frames
    assert "2 frames (numbers 1, 3) with a wrong checksum" in warning
    assert replay("in.pcap", "checksums=fix") == (spaced([udp(), udp(), tcp(100)], start_ns=0), [])
    assert replay("in.pcap", "checksums=keep") == (spaced(frames, start_ns=0), [])


def test_rotation_mends_sums_and_passes_other_frames_unchanged():
    six = tcp(33, hosts=("2001:2::1", "2001:2::2"))
    write_pcap("in.pcap", spaced([offloaded(udp(61), 40), arp(), offloaded(tcp(99), 50), six]))
    sent, warnings = replay("in.pcap", "ip.src=198.18.1.0..198.18.1.255", "ip.ttl=9", "loop=2")
    assert [sent[i][1] for i in (1, 3, 5, 7)] == [arp(), six] * 2
    assert sent[0][1][26:30] == bytes([198, 18, 1, 0])
    assert warnings == [
        f"in.pcap: there is no {key} to set in 2 frames (numbers 2, 4)" for key in ("ip.src", "ip.ttl")
    ]
    fields = "ip.src", "ip.ttl", "ip.checksum.status", "udp.checksum.status", "tcp.checksum.status"
    rows = tshark("out.pcap", *fields, options=["-Y", "ip"])
    assert len({row[0] for row in rows}) == 4
    assert [row[1:] for row in rows] == [["9", "1", "1", ""], ["9", "1", "", "1"]] * 2


def fragment(packet, start, end):
    body = packet[20:][start:end]
    more = 0x2000 if 20 + end < len(packet) else 0
    head = packet[:2] + struct.pack(">HHH", 20 + len(body), 7, more | start // 8) + packet[8:10]
    return ethernet(head + struct.pack(">H", checksum(head + packet[12:20])) + packet[12:20] + body)


def test_fragments_still_reassemble_after_an_edit():
    whole = udp_packet(2000)
    write_pcap("in.pcap", spaced([fragment(whole, 0, 1000), fragment(whole, 1000, 2008)]))
    sent, _ = replay("in.pcap", "ip.src=198.18.7.7", "udp.srcport=77")
    edited = udp_packet(2000, 77, source="198.18.7.7")
    assert [frame for _, frame in sent] == [fragment(edited, 0, 1000), fragment(edited, 1000, 2008)]


def test_sizes_keep_lengths_and_sums_right():
    write_pcap("in.pcap", spaced([udp(200), tcp(500), udp(60), tcp(0)]))
    replay("in.pcap", "size=100,301,1514")
    fields = "frame.len", "ip.len", "ip.checksum.status", "udp.checksum.status", "tcp.checksum.status"
    assert tshark("out.pcap", *fields) == [
        ["100", "86", "1", "1", ""],
        ["301", "287", "1", "", "1"],
        ["1514", "1500", "1", "1", ""],
        ["100", "86", "1", "", "1"],
    ]


def test_signing_makes_room():
    write_pcap("in.pcap", spaced([udp(200), tcp(0), udp(44) + bytes(16)]))
    replay("in.pcap", "sign=yes")
    assert tshark("out.pcap", "frame.len", "ip.len", "udp.checksum.status", "tcp.checksum.status") == [
        ["200", "186", "1", ""],
        ["84", "70", "", "1"],
        ["60", "46", "1", ""],
    ]
    assert "use size=84 or more" in refusal("in.pcap", "sign=yes", "size=70")


@pytest.mark.parametrize(("words", "least"), [([], (60, 86)), (["sign=yes"], (60, 104))], ids=str)
def test_imix_is_raised_for_the_frames_that_need_it(words, least):
    six = tcp(10, hosts=("2001:2::1", "2001:2::2"))
    write_pcap("in.pcap", spaced([udp(200), six, six, udp(200)]))
    sent, [warning] = replay("in.pcap", "size=imix", *words)
    assert [len(frame) for _, frame in sent] == [least[0], 590, least[1], least[0]]
    assert "raised 1 frame (number 3) above the imix size" in warning
    assert ["".join(row) for row in tshark("out.pcap", "udp.checksum.status", "tcp.checksum.status")] == [
        "1"
    ] * 4


def test_frames_above_the_mtu_are_named_or_skipped(lab):
    tagged = MAC_B + MAC_A + b"\x81\x00\x00\x05" + udp(1514)[12:]
    no_length = udp(3000)[:16] + bytes(2) + udp(3000)[18:]
    frames = [udp(1514), udp(1515), tagged, udp(9014), udp(60) + bytes(92_382), no_length]
    write_pcap("in.pcap", spaced(frames, US))
    lab.sh("ip link set tx0 mtu 1500")

    message = lab.pktsmith("send", "-i", "raw:tx0", "in.pcap", status=2).stderr
    assert "frame 5 of in.pcap, the largest of 4 frames (numbers 2, 4, 5, 6)" in message
    assert "is 92442 bytes but tx0 carries 1514" in message
    assert "mtu 9000" in lab.pktsmith("send", "-i", "raw:tx0", "in.pcap", "frame=3..4", status=2).stderr
    assert lab.counters()["packets"] == 0

    done = lab.pktsmith("send", "-i", "raw:tx0", "in.pcap", "oversize=skip", "loop=3", "--json")
    report = json.loads(done.stdout)
    assert (report["tx"]["frames"], report["tx"]["skipped"], report["tx"]["failed"]) == (6, 12, 0)
    assert "skipping 4 frames (numbers 2, 4, 5, 6)" in report["warnings"][0]
    assert (lab.counters()["packets"], lab.counters()["bytes"]) == (6, 3 * (1514 + 1518))


@pytest.mark.parametrize("port", ["tx0", "raw:tx0", "xdp:tx0"])
def test_no_port_runs_ahead_of_the_recorded_times(lab, port):
    data = pcap(spaced([udp()] * 4, 50 * MS))
    start = time.monotonic()
    lab.pktsmith("send", "-i", port, "-", "loop=2", *WHATEVER_THE_RATE, input=data, text=False)
    assert time.monotonic() - start >= 0.3
    assert lab.counters()["packets"] == 8


@pytest.mark.skipif("asan" in BUILD.name, reason="the sanitizer's own memory would be measured")
def test_a_capture_larger_than_memory_from_a_pipe():
    """Clipped records keep the file small: two million frames of 200 bytes."""
    write_pcap("one.pcap", [(0, udp(200)[:42], 200)])
    one = Path("one.pcap").read_bytes()
    limit = (256 << 20,) * 2
    done = pktsmith(
        *("send", "-i", "file:/dev/null", "-", "rate=10G", "--json"),
        input=one[:24] + one[24:] * 2_000_000,
        text=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, limit),
    )
    sent = json.loads(done.stdout)["tx"]
    assert (sent["frames"], sent["bytes"]) == (2_000_000, 400_000_000)


@pytest.mark.slow
def test_five_gigabytes_replay_in_full_in_half_a_gigabyte(lab):
    count, limit = 3_400_000, (512 << 20,) * 2
    pktsmith("build", "eth/ip/udp", "ip.src=198.18.0.0/16", "size=1514", f"count={count}", "-o", "large.pcap")
    try:
        assert Path("large.pcap").stat().st_size > 5e9
        words = ["send", "-i", "tx0", "large.pcap", "rate=max"]
        lab.pktsmith(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit))
    finally:
        Path("large.pcap").unlink()
    assert (lab.counters()["packets"], lab.counters()["bytes"]) == (count, count * 1514)
