"""pktsmith capture, and through it the receiving half of the raw: port."""

import json
import os
import signal
import struct
from itertools import pairwise
from pathlib import Path

import pytest
from receiving import PORT_KINDS, Listener, port_name, send
from support import PKTSMITH, pktsmith, read_pcap, run, tshark
from wires import recorded, require_root, wait_for

UDP = ["eth/ip/udp", "ip.id=0..65535", "rate=max"]


def start(lab, *words, port="rx0", output="seen.pcap", buffer="8MiB"):
    return Listener(lab, "capture", "-i", port, "-o", output, "--buffer", buffer, *words)


def ids(*paths):
    return [struct.unpack_from(">H", frame, 18)[0] for path in paths for _, frame in read_pcap(path)]


@pytest.mark.parametrize("kind", PORT_KINDS)
def test_headers_are_kept_with_whole_lengths_and_tags(lab, kind):
    if kind != "raw":
        require_root()
    streams = [
        "count=20",
        "eth/ip/udp",
        "size=60..1200:60",
        "eth/vlan/ip/udp",
        "vlan.id=0..19",
        "size=126..145",
    ]
    outer_tag = "0x8100" if kind == "dpdk" else "0x88a8"  # DPDK's af_packet driver puts back only the first
    streams += ["eth/vlan/vlan/ip/tcp", f"eth.type={outer_tag}", "size=1400"]
    streams = ["eth.src=02:00:00:00:00:07", "payload=random", *streams, "--order", "sequence"]
    pktsmith("build", *streams, "-o", "sent.pcap")
    sent = [frame for _, frame in read_pcap("sent.pcap")]
    capture = start(lab, "--count", 60, port=port_name(lab, kind, "rx0"))
    send(lab, "sent.pcap", "rate=max", "--threads", 1)
    report = capture.report()
    assert report["rx"] == {"frames": 60, "bytes": sum(map(len, sent)), "tester_drops": 0}
    assert (report["backend"], report["files"]) == (kind, ["seen.pcap"])
    # Ports with several queues keep the order of each flow only.
    arrange = list if kind == "raw" else sorted
    assert arrange(frame for _, frame in read_pcap("seen.pcap")) == arrange(frame[:128] for frame in sent)
    assert arrange(int(size) for (size,) in tshark("seen.pcap", "frame.len")) == arrange(map(len, sent))


def test_times_are_the_kernels_own_in_nanoseconds(lab):
    capture = start(lab, "--snap", 0, "--count", 200)
    before = int(run("date", "+%s%N").stdout)
    send(lab, *UDP, "size=9014", "count=200", "--threads", 1)
    after = int(run("date", "+%s%N").stdout)
    assert capture.report()["clock"] == "kernel software timestamps"
    times, frames = zip(*read_pcap("seen.pcap"), strict=True)
    assert all(a < b for a, b in pairwise([before, *times, after]))
    assert any(time % 1000 for time in times)
    assert {len(frame) for frame in frames} == {9014}


@pytest.mark.parametrize(
    ("expression", "ports"),
    [("udp dst port 2", [2]), ("vlan 7", [3]), ("vlan and udp[300] = 0xab", [4]), ("greater 500", [4])],
)
def test_the_filter_sees_frames_as_they_were_on_the_wire(lab, expression, ports):
    capture = start(lab, "--filter", expression, "--snap", 64)
    tagged = [
        "eth/vlan/ip/udp",
        "vlan.id=7",
        "udp.dstport=3",
        "eth/vlan/ip/udp",
        "vlan.id=8",
        "udp.dstport=4",
    ]
    send(
        lab,
        "eth/ip/udp",
        "udp.dstport=1",
        "eth/ip/udp",
        "udp.dstport=2",
        *tagged,
        "size=500",
        "payload=fill:0xab",
    )
    capture.stop()
    frames = [frame for _, frame in read_pcap("seen.pcap")]
    assert [frame[41 if frame[12] == 0x81 else 37] for frame in frames] == ports
    assert all(len(frame) <= 64 for frame in frames)


def test_outgoing_frames_are_left_out_and_a_lone_frame_is_written_at_once(lab):
    capture = start(lab)
    send(lab, "eth/ip/udp", "ip.id=1", port="raw:rx0")
    send(lab, "eth/ip/udp", "ip.id=2")
    wait_for(lambda: recorded(Path("seen.pcap")))
    assert capture.stop()["outgoing_left_out"] == 1
    assert ids("seen.pcap") == [2]


def test_each_direction_logs_its_own_frames_and_counts_the_outgoing_ones_that_it_lacks(lab):
    captures = {way: start(lab, "--direction", way, output=f"{way}.pcap") for way in ("in", "OUT", "both")}
    filtered = start(lab, "--direction", "both", "--filter", "vlan 7", output="tagged.pcap")
    send(lab, "eth/ip/udp", "ip.id=1..3", "count=3", "rate=1kpps", port="raw:rx0")
    send(lab, "eth/ip/udp", "ip.id=4")
    send(lab, *UDP, "count=5000", port="raw:rx0")  # fast enough to bypass the qdisc, and so the captures
    left_out = {way: capture.stop()["outgoing_left_out"] for way, capture in captures.items()}
    assert left_out == {"in": 5003, "OUT": 5000, "both": 5000}
    assert [ids(f"{way}.pcap") for way in captures] == [[4], [1, 2, 3], [1, 2, 3, 4]]
    send(lab, "eth/vlan/ip/udp", "vlan.id=6..8", "count=3", "rate=1kpps", port="raw:rx0")
    assert "outgoing_left_out" not in filtered.stop()
    assert [frame[12:16].hex() for _, frame in read_pcap("tagged.pcap")] == ["81000007"]


@pytest.mark.parametrize("way", ["in", "out", "both"])
def test_a_frame_on_loopback_is_logged_once(lab, way):
    lab.sh("ip link set lo up")
    capture = start(lab, "--direction", way, port="lo")
    send(lab, "eth/ip/udp", "eth.dst=02:00:00:00:00:07", "ip.id=1", port="raw:lo")
    assert capture.stop()["outgoing_left_out"] == 0
    assert ids("seen.pcap") == [1]


@pytest.mark.parametrize("kind", ["xdp", "dpdk"])
def test_a_port_that_cannot_see_outgoing_frames_refuses_to_log_them(lab, kind):
    words = ["-i", port_name(lab, kind, "rx0"), "-o", "seen.pcap", "--duration", "1s", "--direction", "both"]
    assert "cannot see outgoing frames" in lab.pktsmith("capture", *words, status=2).stderr
    assert not Path("seen.pcap").exists()


def test_outgoing_frames_have_no_hardware_time(lab):
    words = ["-i", "rx0", "-o", "seen.pcap", "--duration", "1s", "--direction", "out", "--clock", "hardware"]
    assert "stamps only the frames that come in" in lab.pktsmith("capture", *words, status=2).stderr


def test_its_own_drops_are_counted_to_the_frame(lab):
    capture = start(lab, buffer="64KiB")
    capture.process.send_signal(signal.SIGSTOP)
    send(lab, *UDP, "count=5000")
    capture.process.send_signal(signal.SIGCONT)
    report = capture.stop(status=3)
    assert 0 < report["rx"]["frames"] == len(ids("seen.pcap")) == 5000 - report["rx"]["tester_drops"] < 5000
    assert "raise --buffer" in capture.stderr


def test_a_count_is_exact_and_a_duration_ends_a_silent_capture(lab):
    capture = start(lab, "--count", 777)
    send(lab, *UDP, "count=2000", "--threads", 1)
    assert capture.report()["rx"]["frames"] == 777
    assert ids("seen.pcap") == list(range(777))
    done = lab.pktsmith("capture", "-i", "rx0", "-o", "seen.pcap", "--duration", "20ms", "--buffer", "1MB")
    assert "clock: kernel" in done.stdout
    assert "Captured 0 frames" in done.stdout
    assert ids("seen.pcap") == []


def test_rotation_keeps_the_newest_files(lab):
    capture = start(lab, "--rotate-size", 24 + 100 * 76, "--max-files", 3, "--count", 1050)
    send(lab, *UDP, "count=1050", "--threads", 1)
    report = capture.report()
    assert report["files"] == sorted(os.listdir()) == [f"seen-0000{n:02}.pcap" for n in (9, 10, 11)]
    assert report["files_deleted"] == 8
    assert ids(*report["files"]) == list(range(800, 1050))
    again = lab.pktsmith("capture", "-i", "rx0", "-o", "seen.pcap", "--rotate-time", "1s", status=2)
    assert "left from an earlier capture" in again.stderr


def test_rotation_by_time_splits_where_the_span_is_reached(lab):
    capture = start(lab, "--rotate-time", "20ms", "--count", 100)
    send(lab, "eth/ip/udp", "ip.id=0..99", "gap=1ms", "count=100")
    files = capture.report()["files"]
    times = [[time for time, _ in read_pcap(path)] for path in files]
    assert ids(*files) == list(range(100))
    assert len(files) > 1
    assert all(part[-1] - part[0] < 20e6 for part in times)
    assert all(later[0] - earlier[0] >= 20e6 for earlier, later in pairwise(times))


def test_a_full_disk_leaves_whole_frames(lab):
    lab.sh("mkdir small; mount -t tmpfs -o size=64k tmpfs $PWD/small")
    path = Path("small/seen.pcap").resolve()
    capture = start(lab, output=path)
    send(lab, *UDP, "count=3000", "--threads", 1)
    report = capture.report(status=4)
    assert "No space left on device; it holds the frames so far" in capture.stderr
    lab.run("cp", path, "kept.pcap")
    assert report["rx"]["frames"] == (65536 - 24) // 76 == len(tshark("kept.pcap", "frame.len"))


def test_a_kill_leaves_a_file_that_opens_and_the_interface_as_it_was(lab):
    def promiscuity():
        return json.loads(lab.run("ip", "-j", "-d", "link", "show", "rx0").stdout)[0]["promiscuity"]

    capture = start(lab)
    send(lab, *UDP, "count=1000")
    wait_for(lambda: len(recorded(Path("seen.pcap"))) == 1000)
    assert promiscuity() == 1
    capture.process.kill()
    capture.process.wait()
    assert promiscuity() == 0
    assert len(tshark("seen.pcap", "frame.len")) == 1000


@pytest.mark.parametrize("change", ["set tx0 down", "del tx0"])
def test_a_lost_link_ends_it_with_the_frames_so_far(lab, change):
    capture = start(lab)
    send(lab, *UDP, "count=100")
    lab.sh(f"ip link {change}")
    assert capture.report(status=4)["rx"]["frames"] == len(ids("seen.pcap")) == 100


@pytest.mark.parametrize("reader", ["leaves", "stalls"])
def test_stdout_carries_the_capture(lab, reader):
    capture = lab.start(PKTSMITH, "capture", "-i", "rx0", "-o", "-", "--buffer", "8MiB", text=False)
    assert b"Capturing" in capture.stderr.readline()
    send(lab, *UDP, "count=5000", "--threads", 1)
    Path("seen.pcap").write_bytes(capture.stdout.read(24 + 10 * 76))
    assert ids("seen.pcap") == list(range(10))
    if reader == "leaves":
        capture.stdout.close()
    else:
        capture.send_signal(signal.SIGINT)
    assert capture.wait(timeout=60) == 0


def test_merged_frames_are_pointed_out(lab):
    capture = start(lab, "--count", 1)
    segment = "socket(AF_PACKET, SOCK_RAW); s.setsockopt(263, 15, 1); s.bind(('tx0', 0))"  # PACKET_VNET_HDR
    pktsmith("build", "eth/ip/tcp", "size=20000", "-o", "large.pcap")
    offload = struct.pack("=BBHHHH", 1, 1, 54, 1400, 34, 16)
    script = f"from socket import *; s = {segment}; s.send({offload} + open('large.pcap', 'rb').read()[40:])"
    lab.run("/usr/bin/python3", "-c", script)
    assert "ethtool -K rx0 gro off" in capture.report()["warnings"][0]


def test_bad_requests_leave_the_old_file(lab):
    Path("seen.pcap").write_text("precious")
    for words, message in [
        (["-i", "rx1"], "did you mean rx0?"),
        (["-i", "file:a.pcap"], "cannot receive"),
        (["-i", "rx0", "--filter", "udp prt"], 'the filter "udp prt" is not valid'),
        (["-i", "rx0", "udp"], "--filter"),
        (["-i", "rx0", "--snap", "5"], "give 14 to"),
        (["-i", "rx0", "--max-files", "3"], "add --rotate-size"),
        (["-i", "rx0", "--rotate-size", "100"], "give at least 168 bytes"),
        (["-i", "rx0", "--count", "0"], "--count"),
        ([], "add -i PORT"),
    ]:
        assert message in lab.pktsmith("capture", "-o", "seen.pcap", "--duration", 1, *words, status=2).stderr
    assert os.listdir() == ["seen.pcap"]
    assert Path("seen.pcap").read_text() == "precious"
