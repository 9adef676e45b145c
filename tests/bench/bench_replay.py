"""Replay against tcpreplay, on a mixed capture."""

import random
import statistics
import struct
import subprocess
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

from harness import (
    ONE_CORE,
    OTHER_CORE,
    PKTSMITH,
    arriving_mpps,
    interleaved,
    peak_memory_mb,
    report,
    report_ratio,
    run,
    running,
    send_mpps,
)

FRAMES = 10_000
MEAN_GAP_US = 100
MIX = """eth/ip/tcp size=66,1514,1514,590 ip.src=random:198.18.0.0/16 weight=6
    eth/ip/udp size=imix udp.srcport=random:20000..30000 weight=3
    eth/ipv6/udp size=random:80..1400 weight=1""".split()


def make_mixed_capture():
    """TCP, UDP and IPv6 of many sizes, at random gaps of whole microseconds. Gives the times in ns."""
    run(PKTSMITH, "build", *MIX, "--rate", "1G", "--count", FRAMES, "-o", "even.pcap")
    data, chance = Path("even.pcap").read_bytes(), random.Random(4)
    times_us = list(accumulate(10 + int(chance.expovariate(1 / (MEAN_GAP_US - 10))) for _ in range(FRAMES)))
    with open("mixed.pcap", "wb") as out:
        out.write(struct.pack("<I", 0xA1B2C3D4) + data[4:24])
        at = 24
        for time_us in times_us:
            end = at + 16 + struct.unpack_from("<I", data, at + 8)[0]
            out.write(struct.pack("<II", *divmod(10**6 + time_us, 10**6)) + data[at + 8 : end])
            at = end
    return [time_us * 1000 for time_us in times_us]


def bench_replay_top_speed():
    make_mixed_capture()
    words = "mixed.pcap", "rate=max", "loop=forever"
    peer = "tcpreplay", "-i", "tx0", "-K", "-t", "--loop=0", "--duration=20", "mixed.pcap"
    bare, raw, theirs = interleaved(
        partial(send_mpps, "tx0", *words),
        partial(send_mpps, "raw:tx0", *words),
        partial(arriving_mpps, *ONE_CORE, *peer),
    )
    report_ratio("replay at top speed / tcpreplay `-K -t`", bare, theirs, 1.5)
    report_ratio("the same on `raw:`", raw, theirs, 1.5)


def lateness_us(recorded_ns, *command):
    """The 99th percentile, from the frame that was earliest for its time; and the median error of a gap."""
    capture = ["tcpdump", "-i", "rx0", "-s", 60, "-B", 65536, "--nano", "-c", FRAMES, "-w", "-"]
    with open("seen.pcap", "wb") as seen, running(
        *OTHER_CORE, *capture, stdout=seen, stderr=subprocess.PIPE
    ) as tcpdump:
        tcpdump.stderr.readline()
        run(*ONE_CORE, *command, check=False)
        tcpdump.wait()
    records = struct.iter_unpack("<II68x", Path("seen.pcap").read_bytes()[24:])
    offsets = [s * 10**9 + ns - due for (s, ns), due in zip(records, recorded_ns, strict=True)]
    late_ns = sorted(offsets)[len(offsets) * 99 // 100] - min(offsets)
    return late_ns / 1000, statistics.median(abs(b - a) for a, b in pairwise(offsets)) / 1000


def bench_replay_lateness():
    recorded_ns = make_mixed_capture()
    rounds = interleaved(
        partial(lateness_us, recorded_ns, PKTSMITH, "send", "-i", "tx0", "mixed.pcap"),
        partial(lateness_us, recorded_ns, "tcpreplay", "-i", "tx0", "-K", "mixed.pcap"),
    )
    for column, title in enumerate(["99th-percentile lateness", "median gap error"]):
        ours, theirs = ([one[column] for one in side] for side in rounds)
        sides = (
            f"{statistics.median(side):.1f} us ({min(side):.1f} to {max(side):.1f})"
            for side in (ours, theirs)
        )
        met = statistics.median(ours) <= statistics.median(theirs)
        report(f"recorded timing: {title} / tcpreplay's", " / ".join(sides), "no worse", met)


def span_s(port, path, count):
    capture = ["tcpdump", "-i", "rx0", "-s", 60, "--nano", "-c", count, "-w", "-"]
    with open("seen.pcap", "wb") as seen, running(
        *OTHER_CORE, *capture, stdout=seen, stderr=subprocess.PIPE
    ) as tcpdump:
        tcpdump.stderr.readline()
        run(*ONE_CORE, PKTSMITH, "send", "-i", port, path)
        tcpdump.wait()
    times = [s + ns / 1e9 for s, ns in struct.iter_unpack("<II68x", Path("seen.pcap").read_bytes()[24:])]
    return times[-1] - times[0]


def bench_replay_duration():
    run(PKTSMITH, "build", "eth/ip/udp", "gap=1ms", "count=5001", "-o", "five.pcap")
    spans = [
        span_s(port, "five.pcap", 5001) for port in ("raw:tx0", "xdp:tx0", "dpdk:net_af_packet0,iface=tx0")
    ]
    result = ", ".join(f"{span:.4f}" for span in spans) + " s"
    met = all(abs(span / 5 - 1) < 0.01 for span in spans)
    report("a capture of 5 s on `raw:`, `xdp:` and `dpdk:` takes", result, "within 1%", met)


def bench_replay_memory():
    run(PKTSMITH, "build", "eth/ip/udp", "size=1514", "count=700000", "rate=10G", "-o", "large.pcap")
    megabytes = peak_memory_mb(PKTSMITH, "send", "-i", "tx0", "large.pcap", "rate=max")
    Path("large.pcap").unlink()
    report("memory to replay a capture of 1 GB", f"{megabytes:.0f} MB", "256 MB", megabytes < 256)
