"""The xdp: and dpdk: ports."""

import json
import re
import statistics
import subprocess
import time
from functools import partial

from harness import (
    CPUS,
    ONE_CORE,
    PKTSMITH,
    WINDOW_S,
    interleaved,
    peak_memory_mb,
    report,
    report_ratio,
    run,
    running,
    send_mpps,
    trafgen_mpps,
)

ROTATING = ["eth/ip/udp", "ip.src=198.18.0.0/16"]
FOUR_STREAMS = [word for port in range(4) for word in (*ROTATING, f"udp.srcport={10000 + port}")]
TXONLY = ["--forward-mode=txonly", "--txonly-multi-flow", "--txpkts=60", "--burst=64"]


def testpmd(cpu, device, *options):
    """Its main thread, which only waits, shares the core with the one that forwards."""
    eal = ["--no-pci", "--no-huge", "--no-shconf", "--no-telemetry", "-m", 256, f"--lcores=(0,1)@{cpu}"]
    quick = ["--total-num-mbufs=8192", "--no-mlockall", "--disable-link-check", "--no-flush-rx"]
    return ["stdbuf", "-oL", "dpdk-testpmd", *eal, "--vdev", device, "--", *quick, *options]


class Testpmd:
    """An interactive testpmd, whose port counters can be read while it runs."""

    def __init__(self, process):
        self.process = process

    @staticmethod
    def start(cpu, device, *options, under=()):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return running(*under, *testpmd(cpu, device, "-i", "--auto-start", *options), **pipes)

    def frames(self, direction):
        print("show port stats 0", file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if found := re.search(rf"{direction}-packets: (\d+)", line):
                return int(found[1])
        raise RuntimeError("dpdk-testpmd ended early")

    def mpps(self, direction):
        while self.frames(direction) == 0:
            time.sleep(0.02)
        time.sleep(0.1)
        first, start = self.frames(direction), time.perf_counter()
        time.sleep(WINDOW_S)
        return (self.frames(direction) - first) / (time.perf_counter() - start) / 1e6


def testpmd_null_mpps():
    with Testpmd.start(CPUS[-1], "net_null0", *TXONLY) as process:
        return Testpmd(process).mpps("TX")


def null_mpps(size, streams=ROTATING):
    """By our own report, which pktsmith checks against the driver's counter."""
    words = ["--threads", 1, "--duration", WINDOW_S, "--json", f"size={size}", "rate=max", *streams]
    return (
        json.loads(run(*ONE_CORE, PKTSMITH, "send", "-i", "dpdk:net_null0", *words).stdout)["tx"]["pps"] / 1e6
    )


def bench_dpdk_null():
    theirs, small, jumbo, four = interleaved(
        testpmd_null_mpps,
        partial(null_mpps, 60),
        partial(null_mpps, 9000),
        partial(null_mpps, 60, FOUR_STREAMS),
    )
    report_ratio("`dpdk:net_null0` / testpmd txonly multi-flow, 60 bytes", small, theirs, 1.5)
    report_ratio("`dpdk:net_null0`, 9000 / 60 bytes", jumbo, small, 0.9)
    report_ratio("`dpdk:net_null0`, four streams / one", four, small, 0.9)


def memif_mpps(*sender):
    with Testpmd.start(CPUS[0], "net_memif0,role=server,socket=bench", "--forward-mode=rxonly") as process:
        receiver = Testpmd(process)
        receiver.frames("RX")
        with running(*sender, stdin=subprocess.PIPE):
            return receiver.mpps("RX")


def bench_dpdk_memif():
    client = "net_memif0,socket=bench"
    ours = [*ONE_CORE, PKTSMITH, "send", "-i", f"dpdk:{client}", "--duration", "20s", *ROTATING, "rate=max"]
    theirs = testpmd(CPUS[-1], client, *TXONLY)
    results = interleaved(partial(memif_mpps, *ours), partial(memif_mpps, *theirs))
    report_ratio("`net_memif` into testpmd: pktsmith / testpmd as the sender", *results, 1.0)


def xdp_mpps(size, **options):
    return send_mpps("xdp:tx0", f"size={size}", "rate=max", *ROTATING, **options)


def bench_xdp_against_trafgen():
    for size, target in ((60, 2.0), (1514, 2.0), (9000, 1.8)):
        results = interleaved(partial(xdp_mpps, size), partial(trafgen_mpps, size))
        report_ratio(f"`xdp:` / trafgen, rotating, {size} bytes", *results, target)


def bench_xdp_two_cores():
    two, one = interleaved(partial(xdp_mpps, 9000, cores=[], threads=2), partial(xdp_mpps, 9000))
    report_ratio("`xdp:`, two cores / one, 9000 bytes", two, one, 1.7)
    wire_gbps = statistics.median(two) * (9000 + 24) * 8 / 1e3
    report(
        "`xdp:`, two cores, 9000 bytes, through the veth", f"{wire_gbps:.1f} Gbit/s", "40", wire_gbps >= 40
    )
    words = ["--threads", 2, "--duration", "0.3s", "size=9000", "rate=max", *ROTATING]
    megabytes = peak_memory_mb(PKTSMITH, "send", "-i", "xdp:tx0", *words)
    report("memory on `xdp:`, two queues, 9000 bytes", f"{megabytes:.1f} MB", "32 MB", megabytes < 32)
