"""What every port must do alike. The file: port's output is the reference, and tshark checks that."""

import json
import random
import signal
import subprocess
import sys
import time
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import pytest
from support import PKTSMITH, WHATEVER_THE_RATE, pktsmith, read_pcap, require, tshark, write_pcap
from wires import (
    NEVER,
    SEEN,
    WIRES,
    finish,
    last_report,
    recorded,
    require_dpdk,
    require_root,
    start_receiver,
    stop,
    wait_for,
)

SOURCE = "eth.src=02:00:00:00:00:01"
ROTATING = ["eth/ip/udp", "ip.src=198.18.0.0/16"]
LIVE = [name for name in WIRES if name != "file"]
SLOW_TO_START = ("dpdk-memif", "dpdk-virtio")  # each needs a testpmd
QUICK = [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW_TO_START)) for name in LIVE]

# Each stream has its own destination address, by which its frames are told apart. All have rates, so the
# order among streams is the schedule's, however late the sender is.
TRAFFIC = {
    "rotating": [*ROTATING, "udp.srcport=random:1024..2047", "count=300"],
    "jumbo": [*ROTATING, "size=9014", "payload=random", "count=150"],
    "other jumbo": ["eth/ipv6/tcp", "ipv6.flow=1..99", "size=8999", "payload=inc", "count=150"],
    "mixed": [
        "eth/vlan/ip/udp",
        "vlan.id=1..9",
        "size=random:64..9014",
        "payload=text:pktsmith",
        "count=200",
    ],
    "page edges": [
        *ROTATING,
        "size=767,768,769,4032,4033,4096,4864,4865,8192,8961",
        "payload=inc",
        "count=40",
    ],
    "imix": [*ROTATING, "size=imix", "payload=fill:0xa5", "count=120"],
    "replayed": ["recorded.pcap", "loop=2"],
}
TRAFFIC_FRAMES = 300 + 150 + 150 + 200 + 40 + 120 + 2 * 50


@pytest.fixture(params=LIVE)
def wire(request, lab):
    return WIRES[request.param](lab)


def traffic():
    generator = random.Random(3)
    header = bytes.fromhex("020000000002 020000000001 88b5")
    sizes = [generator.choice([46, 47, 500, 1500, 5000]) for _ in range(50)]
    write_pcap("recorded.pcap", [(1000 * i, header + generator.randbytes(n)) for i, n in enumerate(sizes)])
    streams = [[*words, f"eth.dst=02:00:00:00:01:{i:02x}"] for i, words in enumerate(TRAFFIC.values())]
    return ["--seed", 5, SOURCE, "rate=200kpps", *(word for stream in streams for word in stream)]


def reference(*words):
    pktsmith("send", "-i", "file:reference.pcap", *words)
    return read_pcap("reference.pcap")


def contents(frames):
    return [data for _, data in frames]


def assert_reported(report, frames):
    assert report["tx"]["frames"] == len(frames)
    assert report["tx"]["bytes"] == sum(map(len, contents(frames)))
    assert report["tx"]["failed"] == 0


def test_the_reference_has_right_checksums():
    assert len(reference(*traffic())) == TRAFFIC_FRAMES
    rows = tshark("reference.pcap", "ip.checksum.status", "udp.checksum.status", "tcp.checksum.status")
    assert {tuple(row) for row in rows} == {("1", "1", ""), ("", "", "1"), ("", "", "")}


def test_bytes_and_order_equal_the_reference(wire):
    expected = reference(*traffic())
    report, frames = wire.send(TRAFFIC_FRAMES, *traffic())
    assert contents(frames) == contents(expected)
    assert_reported(report, frames)
    assert report["backend"] == wire.backend


@pytest.mark.parametrize("wire", QUICK, indirect=True)
def test_two_threads_send_each_frame_once_and_in_their_own_order(wire):
    words = [SOURCE, *ROTATING, "size=60..1514:7", "count=1025", "rate=max"]
    place = {data: index for index, data in enumerate(contents(reference(*words)))}
    report, frames = wire.send(1025, *words, threads=2)
    assert report["threads"] == 2
    assert_reported(report, frames)
    shares = defaultdict(list)
    for data in contents(frames):
        shares[place[data] % 2].append(place[data])
    assert shares == {0: list(range(0, 1025, 2)), 1: list(range(1, 1025, 2))}


@pytest.mark.parametrize("wire", ["raw"], indirect=True)
@pytest.mark.parametrize("pace", ["rate=max", "speed=1", "rate=100kpps burst=50 burst-gap=1ms"])
def test_two_threads_keep_each_flow_of_a_replay_in_order(wire, pace):
    def flows(frames):
        by_source_port = defaultdict(list)
        for data in contents(frames):
            by_source_port[data[34:36]].append(data)
        return by_source_port

    made = [SOURCE, "eth/ip/udp", "udp.srcport=random:2000..2016", "size=60..400:7", "gap=5us", "count=300"]
    words = [write_pcap("in.pcap", reference(*made)), "loop=3", "ip.id=1..999", *pace.split()]
    report, frames = wire.send(900, *words, threads=2)
    assert report["threads"] == 2
    assert_reported(report, frames)
    assert flows(frames) == flows(reference(*words))


@pytest.mark.parametrize("wire", QUICK, indirect=True)
@pytest.mark.parametrize("is_replay", [False, True], ids=["gap", "recorded"])
def test_no_frame_is_early_or_held_back_and_a_long_gap_can_be_stopped(wire, is_replay):
    gap_ns, count = 2_000_000, 50
    stream = [*ROTATING, f"gap={gap_ns}ns", f"count={count}"]
    if is_replay:
        stream = [write_pcap("in.pcap", reference(*stream))]
    sender = wire.start(*stream, *NEVER)
    test_frames = []

    def have_all_arrived():
        test_frames.append((len(wire.frames()), time.time_ns()))
        return test_frames[-1][0] >= count

    wait_for(have_all_arrived)
    report = stop(sender)
    assert_reported(report, wire.frames())
    started_ns = datetime.fromisoformat(report["started"]).timestamp() * 1e9
    assert all(time_ns - started_ns >= (seen - 1) * gap_ns for seen, time_ns in test_frames if seen)


# Batches hold 64 frames, net_af_packet's ring here 128, net_memif's 256, and AF_PACKET's and AF_XDP's 2048.
EDGES = {
    "file": [1, 63, 64, 65, 4097],
    "raw": [1, 63, 64, 65, 2047, 2048, 2049, 4097],
    "xdp": [1, 63, 64, 65, 2047, 2048, 2049, 8193],
    "dpdk-af_packet": [1, 129],
    "dpdk-pcap": [2049],
    "dpdk-memif": [257],
}


@pytest.mark.parametrize(("name", "count"), [(name, count) for name in EDGES for count in EDGES[name]])
def test_counts_at_batch_and_ring_edges(lab, name, count):
    report, arrived = WIRES[name](lab).count(count, *ROTATING, f"count={count}", "rate=max")
    assert report["tx"]["frames"] == arrived == count


@pytest.mark.slow
@pytest.mark.parametrize("name", WIRES)
def test_a_million_frames(lab, name):
    report, arrived = WIRES[name](lab).count(1_000_003, *ROTATING, "count=1000003", "rate=max")
    assert report["tx"]["frames"] == arrived == 1_000_003


@pytest.mark.parametrize("name", ["raw", "xdp", "dpdk-af_packet"])
def test_a_flat_out_run_stops_with_exact_totals(lab, name):
    port = WIRES[name](lab).port(1)
    sender = lab.start(
        PKTSMITH, "send", "-i", port, "--json", "--threads", 1, "--duration", "60s", *ROTATING, "rate=max"
    )
    wait_for(lambda: lab.counters()["packets"] > 0)
    report = stop(sender)
    assert report["tx"]["frames"] == lab.counters()["packets"]
    assert report["duration_s"] < 60


# A tap drops what does not fit its queue. This reader waits for a line, then records frames for ever.
TAP_READER = """
import fcntl, os, struct, subprocess, sys
tap = os.open("/dev/net/tun", os.O_RDWR)
fcntl.ioctl(tap, 0x400454CA, struct.pack("16sH22x", b"tap0", 0x1002))  # TUNSETIFF: IFF_TAP | IFF_NO_PI
subprocess.run("ip link set tap0 addrgenmode none; ip link set tap0 mtu 9000 txqueuelen 10 up", shell=True)
print("ready", flush=True)
input()
with open(sys.argv[1], "wb", buffering=0) as out:
    out.write(bytes(24))
    while frame := os.read(tap, 65536):
        out.write(struct.pack("<8xII", len(frame), len(frame)) + frame)
"""


def start_tap(lab):
    require(Path("/dev/net/tun").exists(), "tap devices")
    reader = lab.start(sys.executable, "-c", TAP_READER, SEEN, stdin=subprocess.PIPE)
    require(reader.stdout.readline() == "ready\n", "tap devices")
    return reader


def start_into_full_tap(lab, backend, words):
    reader = start_tap(lab)
    sender = lab.start(PKTSMITH, "send", "-i", f"{backend}:tap0", "--json", "--threads", 1, *words)
    wait_for(lambda: lab.counters("tap0", "tx")["dropped"] > 0)
    return reader, sender


FLOOD = [SOURCE, *ROTATING, "payload=inc", "count=2500", "rate=max"]
# raw: sends small frames through a ring of 2048 slots.
FLOODS = [("raw", "size=60,9000,1514,5000"), ("raw", "size=42..200"), ("xdp", "size=60,9000,1514,5000")]


@pytest.mark.parametrize(("backend", "sizes"), FLOODS)
def test_a_queue_that_drops_loses_and_reorders_nothing(lab, backend, sizes):
    reader, sender = start_into_full_tap(lab, backend, [*FLOOD, sizes])
    print(file=reader.stdin, flush=True)
    report = finish(sender)
    wait_for(lambda: len(recorded(SEEN)) >= 2500)
    assert contents(recorded(SEEN)) == contents(reference(*FLOOD, sizes))
    assert_reported(report, recorded(SEEN))


@pytest.mark.parametrize(("backend", "sizes"), FLOODS)
def test_stopping_at_a_full_queue_counts_nothing_as_sent_that_is_still_in_it(lab, backend, sizes):
    _, sender = start_into_full_tap(lab, backend, [*FLOOD, sizes])
    # A tap counts a frame once it is read, and these never are.
    totals = stop(sender)["tx"]
    assert (totals["frames"], totals["failed"]) == (0, 10)


@pytest.mark.parametrize("name", ["dpdk-memif", pytest.param("dpdk-virtio", marks=pytest.mark.slow)])
def test_a_full_dpdk_ring_loses_and_reorders_nothing(lab, name):
    wire = WIRES[name](lab)
    words = [SOURCE, *ROTATING, "size=60,1514,700", "count=4000", "rate=max"]
    # testpmd writes to a file, far slower than the sender fills its 256 slots.
    report, frames = wire.send(4000, *words)
    assert contents(frames) == contents(reference(*words))
    assert_reported(report, frames)


def test_a_full_dpdk_ring_can_be_stopped(lab):
    wire = WIRES["dpdk-memif"](lab)
    sender = wire.start(*ROTATING, "rate=100kpps", "count=1e7", "--interval", "20ms", output="--json-lines")
    wire.arrived(1)
    wire.testpmd.send_signal(signal.SIGSTOP)
    lines = (json.loads(line) for line in sender.stdout)
    next(line for line in lines if line["type"] == "interval" and line["tx"]["pps"] == 0)
    sender.send_signal(signal.SIGINT)
    *_, report = lines
    assert sender.wait() == 0
    # The ring holds 256, and testpmd may have stopped with a burst of 32 in hand.
    assert 0 < report["tx"]["frames"] - len(wire.frames()) <= 256 + 32


RECEIVERS = {"raw": "raw:rx0", "xdp": "xdp:rx0", "dpdk": "dpdk:net_af_packet0,iface=rx0"}


@pytest.fixture(params=RECEIVERS)
def receiving_port(request):
    if request.param == "dpdk":
        require_dpdk()
    if request.param != "raw":
        require_root()
    return RECEIVERS[request.param]


def test_every_size_is_received_intact_from_every_queue(lab, receiving_port):
    receiver = start_receiver(lab, receiving_port, "--expect", 900, "--settle", "60s")
    tagged = ["eth/vlan/ipv6/udp", "size=3839,3840,3841,4096,7680,7681,9018", "count=300"]
    plain = [*ROTATING, "size=random:60..9014", "count=600"]
    words = ["--threads", 2, "--json", "sign=yes", "payload=random", "rate=max", *plain, *tagged]
    sent = json.loads(lab.pktsmith("send", "-i", "raw:tx0", *words).stdout)["tx"]
    got = last_report(receiver)["rx"]
    assert (got["frames"], got["bytes"]) == (sent["frames"], sent["bytes"])
    assert got["corrupted"] == got["duplicated"] == got["tester_drops"] == 0


def test_received_frames_are_filtered_cut_and_otherwise_as_sent(lab, receiving_port):
    wanted = [data for data in contents(reference(*traffic())) if data[5] != 0]
    limits = ["--filter", "not ether dst 02:00:00:00:01:00", "--snap", 5000, "--count", len(wanted)]
    limits += ["--duration", "100s", "--interval", "10ms"]
    capture = lab.start(PKTSMITH, "capture", "-i", receiving_port, "-o", SEEN, "--json-lines", *limits)
    capture.stdout.readline()
    lab.pktsmith("send", "-i", "xdp:tx0", "--threads", 1, *traffic(), *WHATEVER_THE_RATE)
    last_report(capture)
    assert contents(read_pcap(SEEN)) == [data[:5000] for data in wanted]
