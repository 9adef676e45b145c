"""The engine on the raw: port."""

import statistics
import struct
import subprocess
from functools import partial
from itertools import pairwise
from pathlib import Path

from harness import (
    ONE_CORE,
    OTHER_CORE,
    PKTSMITH,
    ROUNDS,
    arriving_mpps,
    compare,
    interleaved,
    peak_memory_mb,
    report,
    report_ratio,
    run,
    running,
    send_mpps,
    trafgen_mpps,
)

ROTATION = "ip.src=198.18.0.0/16"


def raw_mpps(size, *words, **options):
    return send_mpps("raw:tx0", f"size={size}", "rate=max", *(words or ["eth/ip/udp", ROTATION]), **options)


def tcpreplay_mpps():
    return arriving_mpps(
        *ONE_CORE, "tcpreplay", "-i", "tx0", "-K", "-t", "--loop=0", "--duration=20", "frames.pcap"
    )


def bench_raw_against_peers():
    for size in (60, 1514, 9000):
        run(PKTSMITH, "build", "eth/ip/udp", ROTATION, f"size={size}", "count=256", "-o", "frames.pcap")
        ours, trafgen, tcpreplay = interleaved(
            partial(raw_mpps, size), partial(trafgen_mpps, size), tcpreplay_mpps
        )
        report_ratio(f"`raw:` / trafgen, rotating, {size} bytes", ours, trafgen, 1.4)
        report_ratio(f"`raw:` / tcpreplay, {size} bytes", ours, tcpreplay, 1.5)


def bench_rotation():
    fixed = partial(raw_mpps, 9000, "eth/ip/udp")
    compare("rotating / fixed frame, 9000 bytes", partial(raw_mpps, 9000), fixed, 0.97, rounds=3 * ROUNDS)


def bench_threads():
    for size in (60, 9000):
        two = partial(raw_mpps, size, cores=[], threads=2)
        compare(f"`raw:`, two threads / one, {size} bytes", two, partial(raw_mpps, size), 1.7)


def bench_streams():
    streams = [word for i in range(1000) for word in ("eth/ip/udp", ROTATION, f"udp.srcport={10000 + i}")]
    for size in (60, 9000):
        many, one = partial(raw_mpps, size, *streams), partial(raw_mpps, size)
        compare(f"`raw:`, 1000 streams / 1, {size} bytes", many, one, 0.95, rounds=3 * ROUNDS)


def arrival_times_ns(port, gap_ns, count):
    capture = ["tcpdump", "-i", "rx0", "-s", 64, "-B", 65536, "--nano", "-c", count, "-w", "-"]
    stream = ["eth/ip/udp", ROTATION, f"gap={gap_ns}ns", f"count={count}"]
    with open("seen.pcap", "wb") as seen, running(
        *OTHER_CORE, *capture, stdout=seen, stderr=subprocess.PIPE
    ) as tcpdump:
        tcpdump.stderr.readline()
        run(*ONE_CORE, PKTSMITH, "send", "-i", port, *stream, check=False)
        tcpdump.wait()
    records = Path("seen.pcap").read_bytes()[24:]
    times = [seconds * 10**9 + ns for seconds, ns in struct.iter_unpack("<II68x", records)]
    assert len(times) == count
    return times


def bench_pacing():
    gap_ns, count = 20_000, 100_000
    rate_errors, gap_errors = [], []
    for _ in range(ROUNDS):
        times = arrival_times_ns("raw:tx0", gap_ns, count)
        rate_errors.append(abs((times[-1] - times[0]) / (count - 1) / gap_ns - 1) * 100)
        gap_errors.append(statistics.median(abs(b - a - gap_ns) for a, b in pairwise(times)))
    rate, gap = statistics.median(rate_errors), statistics.median(gap_errors)
    report("`gap=20us`: rate error", f"{rate:.4f}% (worst {max(rate_errors):.4f}%)", "0.05%", rate < 0.05)
    report("`gap=20us`: median gap error", f"{gap:.0f} ns (worst {max(gap_errors):.0f})", "100 ns", gap < 100)


def bench_memory():
    words = ["eth/ipv6/udp", "ipv6.src=random:2001:2::/48", "size=62..9000", "payload=random", "count=1e12"]
    for port in ("raw:tx0", "xdp:tx0"):
        megabytes = peak_memory_mb(PKTSMITH, "send", "-i", port, *words, "--duration", "1s")
        title = f"memory on `{port[:4]}`: 10^12 frames, 2^80 addresses, 8939 sizes"
        report(title, f"{megabytes:.1f} MB", "32 MB", megabytes < 32)
