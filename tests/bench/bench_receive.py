"""Signing, and the receiver."""

import contextlib
import json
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
    compare(title, recv_memif_mpps, testpmd_memif_mpps, 0.8)


def meter_mpps(check, size):
    stream = f"eth/ip/udp ip.src=198.18.0.0/25 size={size}"
    return float(run(*ONE_CORE, BUILD / "tests/bench/meter_loop", check, stream).stdout)


def bench_checking_bytes():
    """`recv` goes by checksums; the tests compare every byte with what was sent."""
    for size in (60, 9000):
        compared, summed = (partial(meter_mpps, check, size) for check in ("bytes", "sums"))
        compare(f"checks alone, {size} bytes: every byte compared / checksums", compared, summed, 0.9)
    routed, summed = (partial(meter_mpps, check, 60) for check in ("routed", "sums"))
    compare("the same behind a router, 60 bytes", routed, summed)
