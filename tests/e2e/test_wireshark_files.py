"""What Wireshark writes: pcapng of several interfaces, and compressed files. tshark reads each file too."""

import json
import random
import re
import struct
from pathlib import Path

import pytest
from made_captures import MS, S, block, pcap, pcapng, spaced, udp, udp_packet
from support import pktsmith, read_pcap, require_tool, run, tshark

ETHERNET, PPP, RAW_IP, WIFI = 1, 9, 101, 127
FRAMES = [udp(60 + 7 * i, port=i + 1) for i in range(6)]
TIMED, SENT = spaced(FRAMES), spaced(FRAMES, start_ns=0)
START_S = TIMED[0][0] // S
COMPRESSORS = ["gzip", "zstd", "lz4"]


def saved(data, name="in.pcapng"):
    Path(name).write_bytes(data)
    return name


def replay(*words, **options):
    done = pktsmith("send", "-i", "file:out.pcap", "--json", *words, text=False, **options)
    return read_pcap("out.pcap"), json.loads(done.stdout)["warnings"]


def refusal(name):
    return pktsmith("send", "-i", "file:out.pcap", name, status=2).stderr.splitlines()[-1]


def compressed(tool, data):
    require_tool(tool)
    return run(tool, "-c", *["-B4"] * (tool == "lz4"), input=data, text=False).stdout


def option(code, value, order="<"):
    return struct.pack(f"{order}HH", code, len(value)) + value + bytes(-len(value) % 4)


def section(order="<"):
    return pcapng([], order, interfaces=[])


def interface(link_type=ETHERNET, snap_bytes=0, options=b"", order="<"):
    return block(1, struct.pack(f"{order}HHI", link_type, 0, snap_bytes) + options, order)


def packet(number, ticks, data, options=b"", order="<"):
    fields = struct.pack(f"{order}IIIII", number, *divmod(ticks, 2**32), len(data), len(data))
    return block(6, fields + data + bytes(-len(data) % 4) + options, order)


@pytest.mark.parametrize("interfaces", [[(1, 9999), (1, 2000)], [(1, 0)] * 6 + [(WIFI, 99), (113, 99)]])
def test_snap_lengths_and_unused_interfaces_make_no_difference(interfaces):
    assert replay(saved(pcapng(TIMED, interfaces=interfaces))) == (SENT, [])


def test_merged_link_types_are_each_sent_or_counted_by_name():
    require_tool("mergecap")
    parts = {
        ETHERNET: [(0, FRAMES[0]), (5, FRAMES[1])],
        RAW_IP: [(1, udp_packet(port=77))],
        WIFI: [(2, bytes(40)), (4, bytes(40))],
        PPP: [(3, bytes(40))],
    }
    for link_type, frames in parts.items():
        saved(pcap([(S + at * MS, frame) for at, frame in frames], link_type=link_type), f"{link_type}.pcap")
    run("mergecap", "-w", "in.pcapng", *(f"{link_type}.pcap" for link_type in parts))
    sent, warnings = replay("in.pcapng")
    given = bytes.fromhex("020000000002 020000000001 0800") + udp_packet(port=77)
    assert sent == [(0, FRAMES[0]), (MS, given), (5 * MS, FRAMES[1])]
    assert [re.split(", which|;", warning)[0] for warning in warnings] == [
        "in.pcapng: left out 1 frame (number 4) of the link type PPP",
        "in.pcapng: gave an Ethernet header to 1 frame (number 2) of the link type Raw IP",
        "in.pcapng: left out 2 frames (numbers 3, 5) of the link type 802.11 plus radiotap header (Wi-Fi)",
    ]
    report = json.loads(pktsmith("analyze", "in.pcapng", "--json").stdout)
    assert (report["frames"], report["warnings"]) == (3, [warnings[0], warnings[2]])
    assert "(Wi-Fi)" in pktsmith("show", "in.pcapng").stderr


@pytest.mark.parametrize("order", "<>")
def test_each_interface_has_its_own_clock(order):
    clocks = [
        (None, 10**6, 0),
        (9, 10**9, 0),
        (3, 10**3, -3600),
        (0x80 | 20, 2**20, 86400),
        (10, 10**10, START_S),
    ]
    data = section(order)
    for resolution, _, offset_s in clocks:
        options = option(2, b"eth10", order) + option(14, struct.pack(f"{order}q", offset_s), order)
        options += option(9, bytes([resolution]), order) if resolution else b""
        data += interface(options=options, order=order)
    for number, (_, per_s, offset_s) in enumerate(clocks):
        data += packet(
            number, (START_S + number - offset_s) * per_s + per_s // 7, FRAMES[number], order=order
        )
    times_ns = [int(text.replace(".", "")) for (text,) in tshark(saved(data), "frame.time_epoch")]
    assert [time_ns // S - START_S for time_ns in times_ns] == [0, 1, 2, 3, 4]
    assert replay("in.pcapng") == ([(t - times_ns[0], frame) for t, frame in zip(times_ns, FRAMES)], [])


def test_interfaces_that_were_written_in_batches_are_merged_by_time():
    noise = random.Random(2)
    frames = [
        (at_ms, noise.randrange(3), udp(port=at_ms)) for at_ms in sorted(noise.sample(range(1, 9000), 500))
    ]
    as_written = sorted(frames, key=lambda frame: (frame[0] // 250, frame[1]))
    saved(
        section()
        + interface() * 3
        + b"".join(packet(number, ms * 1000, data) for ms, number, data in as_written)
    )
    assert replay("in.pcapng") == ([((at_ms - frames[0][0]) * MS, data) for at_ms, _, data in frames], [])
    assert [frame for _, frame in replay("in.pcapng", "frame=7..20")[0]] == [
        f[2] for f in sorted(as_written[6:20])
    ]
    report = json.loads(pktsmith("analyze", "in.pcapng", "--json").stdout)
    assert (report["duration_s"], report["warnings"]) == ((frames[-1][0] - frames[0][0]) / 1000, [])


def test_a_clock_that_was_set_back_or_is_far_behind_moves_no_frame():
    times = [(0, 9000), (0, 9500), (0, 9200), (1, 10), (0, 9600), (1, 20)]
    blocks = [packet(number, at_ms * 1000, frame) for (number, at_ms), frame in zip(times, FRAMES)]
    sent, [warning] = replay(saved(section() + interface() * 2 + b"".join(blocks)))
    assert [frame for _, frame in sent] == FRAMES
    assert "backwards" in warning


def test_the_fcs_goes_by_each_interface_and_frame():
    data = (
        section()
        + interface()
        + interface(options=option(13, b"\4"))
        + interface(options=option(13, b"\x20"))
    )
    flagged = option(2, struct.pack("<I", 4 << 5))
    frames = [(0, FRAMES[0], b""), (1, FRAMES[1] + b"oops", b""), (2, FRAMES[2] + b"oops", b"")]
    frames += [(0, FRAMES[3] + b"oops", flagged), (0, FRAMES[4], b"")]
    data += b"".join(packet(number, 1000 * i, *rest) for i, (number, *rest) in enumerate(frames))
    sent, [warning] = replay(saved(data))
    assert sent == SENT[:5]
    assert "removed the FCS from 3 frames (numbers 2, 3, 4)" in warning
    assert [frame for _, frame in replay("in.pcapng", "fcs=keep")[0]] == [frame for _, frame, _ in frames]


def test_frames_have_wiresharks_numbers_across_sections_and_other_blocks():
    old_packet = block(2, struct.pack("<HHIIII", 0, 7, 0, 1000, 67, 67) + FRAMES[1])
    data = (
        section() + interface() + packet(0, 0, FRAMES[0]) + block(4, bytes(4)) + block(0x77, bytes(17 << 20))
    )
    data += block(0xBAD, struct.pack("<I", 32473) + b"note") + old_packet + block(5, bytes(12))
    data += (
        section(">")
        + interface(WIFI, order=">")
        + interface(order=">")
        + packet(1, 2000, FRAMES[2], order=">")
    )
    assert tshark(saved(data), "udp.srcport") == [["1"], [""], ["2"], ["3"]]
    sent, [warning] = replay("in.pcapng")
    assert sent == SENT[:3]
    assert "left out 1 frame (number 2) with a log entry" in warning
    assert [frame for _, frame in replay("in.pcapng", "frame=4")[0]] == [FRAMES[2]]


START = section() + interface() + packet(0, 0, FRAMES[0])
DAMAGED = {
    "names an interface": START + packet(1, 0, FRAMES[0]),
    "two lengths differ": START + packet(0, 0, FRAMES[0])[:-4] + bytes(4),
    "impossible length": START + struct.pack("<II", 6, 2**32 - 1) + bytes(99),
    "longer than its block": START + block(6, struct.pack("<IIIII", 0, 0, 0, 61, 61) + FRAMES[0]),
    "impossible time resolution": START + interface(options=option(9, b"\x7f")),
    "over 65,536 interfaces": START + interface() * 65536,
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damage_is_named(cause):
    assert re.search(f"is damaged at frame 2 .*{cause}", refusal(saved(DAMAGED[cause])))


def test_a_pcapng_with_nothing_to_send_is_refused_by_its_link_type():
    assert "(Wi-Fi), which cannot" in refusal(saved(pcapng(TIMED, interfaces=[(WIFI, 0)])))


def follow_advice(name):
    """Runs the command that the refusal gives, and replays the file that it makes."""
    require_tool("editcap")
    run("sh", "-c", re.search("`(editcap .*)`", refusal(f"./{name}"))[1])
    [made] = Path().glob("*ed.pcapng")
    return replay(made)


def test_the_command_advised_for_another_format_converts_it():
    require_tool("editcap")
    run("editcap", "-F", "snoop", saved(pcap(TIMED)), "it's a $file.cap")
    assert follow_advice("it's a $file.cap") == (SENT, [])


@pytest.mark.parametrize(
    "data",
    [pcap(TIMED) + b"\xff" * 99, pcapng(TIMED) + packet(7, 0, FRAMES[0])],
    ids=["pcap", "pcapng"],
)
def test_the_command_advised_for_damage_saves_the_frames_before_it(data):
    assert follow_advice(saved(data, "-bad one.pcap")) == (SENT, [])


@pytest.mark.parametrize("tool", COMPRESSORS)
def test_every_command_reads_a_compressed_capture(tool):
    data = pcapng(TIMED, interfaces=[(1, 9999), (1, 2000)])
    name = saved(compressed(tool, data[:99]) + compressed(tool, data[99:]), "in.pcapng.z")
    assert replay(name) == (SENT, [])
    assert replay("-", input=compressed(tool, pcap(TIMED))) == (SENT, [])
    pktsmith("build", name, "-o", "built.pcap")
    assert read_pcap("built.pcap") == SENT
    assert pktsmith("show", name).stdout == pktsmith("show", saved(data)).stdout
    assert json.loads(pktsmith("analyze", name, "--json").stdout)["bytes"] == sum(map(len, FRAMES))
    assert "capture" in pktsmith("analyze", "in.pcapng", "--report", name, status=2).stderr


@pytest.mark.parametrize("tool", COMPRESSORS)
def test_a_compressed_capture_that_is_cut_off_or_damaged_gives_no_wrong_frame(tool):
    noise = random.Random(1)
    frames = [FRAMES[0][:12] + b"\x88\xb5" + noise.randbytes(1000) for _ in range(600)]
    data = compressed(tool, pcap(spaced(frames)))

    sent, [warning] = replay(saved(data[: len(data) * 3 // 4]))
    assert 300 < len(sent) <= 450 and [frame for _, frame in sent] == frames[: len(sent)]
    assert f"cut off after frame {len(sent)};" in warning
    assert "is cut off before its first frame" in refusal(saved(data[:20]))
    assert "is empty" in refusal(saved(compressed(tool, b"")))

    at = len(data) // 2
    assert "is a damaged" in refusal(saved(data[:at] + bytes(4) + data[at + 4 :]))
    assert "is a damaged" in refusal(saved(compressed(tool, pcap(TIMED))[:-4] + b"oops"))


@pytest.mark.parametrize("pick", ["filter=udp src port 3 or udp src port 4", "frame=3..4"])
def test_warnings_count_only_the_frames_that_are_picked(pick):
    frames = [frame[14 * (i % 2) :] for i, frame in enumerate(FRAMES)]
    sent, [warning] = replay(saved(pcapng(spaced(frames), interfaces=[(ETHERNET, 0), (RAW_IP, 0)])), pick)
    assert len(sent) == 2 and "gave an Ethernet header to 1 frame (number 4) " in warning
