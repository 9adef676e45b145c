"""Signing, and the receiver."""

import contextlib
import json
import statistics
import subprocess
from functools import partial

from bench_fast import Testpmd
from harness import (
    BUILD,
    CPUS,
    ONE_CORE,
    OTHER_CORE,
    PKTSMITH,
    ROUNDS,
    WINDOW_S,
    compare,
    interleaved,
    report,
    run,
    running,
    send_mpps,
)

STREAM = ["eth/ip/udp", "ip.src=198.18.0.0/16", "rate=max"]
MEMIF_SERVER = "net_memif0,role=server,socket=bench"


def bench_signing():
    for port in ("raw:tx0", "xdp:tx0"):
        signed, unsigned = (partial(send_mpps, port, *STREAM, f"sign={sign}") for sign in ("yes", "no"))
        compare(f"`{port[:4]}`, signed / unsigned, 60 bytes", signed, unsigned, 0.9)


@contextlib.contextmanager
def receiving(port, interval_s):
    """Gives the intervals of a recv on the core that the sender does not use."""
    words = ["recv", "-i", port, "--synced-clocks", "--json-lines", "--interval", interval_s]
    with running(*OTHER_CORE, PKTSMITH, *words, stdout=subprocess.PIPE) as process:
        process.stdout.readline()  # it is ready
        yield map(json.loads, process.stdout)


def missed_frames(port, size):
    """How many of one core's frames the receiver did not count, and the sender's rate."""
    words = ["--threads", 1, "--duration", WINDOW_S, "--json", *STREAM, "sign=yes", f"size={size}"]
    with receiving(port, 0.05) as lines:
        sent = json.loads(run(*ONE_CORE, PKTSMITH, "send", "-i", "xdp:tx0", *words).stdout)["tx"]
        counted = 0
        for line in lines:
            if counted and not line["rx"]["frames"]:
                return sent["frames"] - counted, sent["pps"] / 1e6
            counted += line["rx"]["frames"]
    raise RuntimeError(f"recv on {port} ended early")


def bench_receiver_keeps_up():
    for port in ("raw:rx0", "xdp:rx0"):
        for size in (60, 1514, 9000):
            missed, rates = zip(*(missed_frames(port, size) for _ in range(ROUNDS)), strict=True)
            title = f"`recv` on `{port[:4]}`, {size} bytes from one core: frames dropped"
            report(title, f"{sum(missed)} at {min(rates):.2f} to {max(rates):.2f} Mpps", "0", not any(missed))


def memif_sender():
    port = "dpdk:net_memif0,socket=bench"
    return running(*ONE_CORE, PKTSMITH, "send", "-i", port, "--duration", "20s", *STREAM, "sign=yes")


def testpmd_memif_mpps():
    with Testpmd.start(CPUS[0], MEMIF_SERVER, "--forward-mode=rxonly", "--burst=64") as process:
        receiver = Testpmd(process)
        receiver.frames("RX")
        with memif_sender():
            return receiver.mpps("RX")


def recv_memif_mpps():
    with receiving(f"dpdk:{MEMIF_SERVER}", WINDOW_S) as lines, memif_sender():
        rates = (line["rx"]["pps"] for line in lines if "rx" in line and line["rx"]["frames"])
        next(rates)  # the interval in which the sender started
        return next(rates) / 1e6


def bench_receiver_memif():
    title = "`net_memif`, 60 bytes: `recv` / testpmd rxonly"
    compare(title, recv_memif_mpps, testpmd_memif_mpps, 0.9)


def meter_mpps(check, size=60, threads=1, streams=1):
    stream = f"eth/ip/udp sign=yes ip.src=198.18.0.0/25 size={size} "
    cores = ONE_CORE if threads == 1 else []
    return float(run(*cores, BUILD / "tests/bench/meter_loop", check, threads, stream * streams).stdout)


# `recv` goes by checksums; the tests compare every byte with what was sent.
CHECKS = {"sums": "checksums", "bytes": "every byte compared", "routed": "every byte, behind a router"}


def report_checks(load, unit, measure, at_least=None):
    results = interleaved(*(partial(measure, check) for check in CHECKS))
    for name, values in zip(CHECKS.values(), results, strict=True):
        median = statistics.median(values)
        result = f"{median:.1f} {unit} ({min(values):.1f} to {max(values):.1f})"
        report(f"checks alone, {load}: {name}", result, at_least or "", at_least and median >= at_least)


def bench_checks_small():
    report_checks("60 bytes", "Mpps", meter_mpps, 40)
    report_checks("60 bytes, four streams in turn", "Mpps", partial(meter_mpps, streams=4))


def bench_checks_large():
    report_checks("9000 bytes", "Gbit/s", lambda check: meter_mpps(check, 9000) * 9000 * 8 / 1000, 100)


def bench_checks_threads():
    for size in (60, 9000):
        two, one = (partial(meter_mpps, "bytes", size, threads) for threads in (2, 1))
        compare(f"checks alone, {size} bytes: two threads / one", two, one, 1.8)
