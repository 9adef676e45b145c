"""The loads that tests send: signed, paced, mixed and replayed.

Each asks for more than a core can give, so the pacer is in the loop."""

import json
import statistics
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bench_fast import ROTATING, TXONLY, Testpmd, testpmd_null_mpps
from harness import (
    BUILD,
    CPUS,
    ONE_CORE,
    PKTSMITH,
    WINDOW_S,
    interleaved,
    peak_memory_mb,
    received_frames,
    report,
    report_ratio,
    run,
    running,
)

SIGNED = ["sign=yes", "size=60", *ROTATING, "rate=200G"]
THREE_RATES = ["sign=yes", "size=60", *(w for rate in (110, 70, 23) for w in (*ROTATING, f"rate={rate}G"))]
IMIX = ["sign=yes", "eth/ip/udp", "size=imix", "ip.src=random:198.18.0.0/16", "rate=1000G"]
IPV6 = ["sign=yes", "eth/ipv6/udp", "ipv6.src=random:2001:2::/64", "rate=200G"]
REPLAY = ["small.pcap", "loop=forever", "rate=400G"]

NIC_RING = BUILD / "tests/bench/nic-ring.so"
CARD_ADDRESS = "0000:03:00.0"
ON_MODEL_CARD = f"""
    mount -t tmpfs none /sys/bus/pci; mount -t tmpfs none /sys/kernel/mm
    pages=/sys/kernel/mm/hugepages/hugepages-2048kB card=/sys/bus/pci/devices/{CARD_ADDRESS}
    mkdir -p $pages $card; echo 1024 > $pages/free_hugepages
    echo 0x020000 > $card/class; echo 0x8086 > $card/vendor; echo 0 > $card/device
    ln -s ../../drivers/uio_pci_generic $card/driver
    LD_PRELOAD={NIC_RING}:{BUILD}/tests/model/model-card.so exec "$@"
"""


def make_small_capture():
    """5,000 frames of 60 to 200 bytes, in 500 flows of UDP and TCP, each under a VLAN tag or none."""
    flows = ["size=random:60..200", "ip.src=random:198.18.0.1..198.18.0.250"]
    streams = ["eth/ip/udp", *flows, "udp.srcport=2000..2249", "eth/vlan/ip/tcp", *flows]
    run(PKTSMITH, "build", *streams, "--order", "random", "--rate", "1G", "--count", 5000, "-o", "small.pcap")


def sent_mpps(*words, port="dpdk:net_null0", threads=1, under=()):
    """By our own report, which pktsmith checks against the driver's counter."""
    cores = ONE_CORE if threads == 1 else []
    options = ["-i", port, "--threads", threads, "--duration", WINDOW_S, "--json"]
    done = run(*under, *cores, PKTSMITH, "send", *options, *words, check=False)
    assert done.stdout, done.stderr
    sent = json.loads(done.stdout)
    assert sent["threads"] == threads and not sent["tx"]["failed"], done.stderr
    return sent["tx"]["pps"] / 1e6


def against(theirs, name, loads, measure=sent_mpps):
    peer, *ours = interleaved(theirs, *(partial(measure, *words) for _, words, _ in loads))
    for (title, _, target), results in zip(loads, ours, strict=True):
        report_ratio(f"{title} / {name}", results, peer, target)


def bench_signed_loads():
    loads = [
        ("signed, paced, 60 bytes, source rotating", SIGNED, 2.2),
        ("three signed streams at 110G, 70G and 23G", THREE_RATES, 1.5),
        ("signed imix, random source", IMIX, 1.7),
        ("signed, random IPv6 source in a /64", IPV6, 1.3),
    ]
    against(testpmd_null_mpps, "testpmd, on `net_null`", loads)


def bench_replayed_loads():
    make_small_capture()
    loads = [
        ("looped replay of 5,000 frames of 60 to 200 bytes", REPLAY, 1.2),
        ("the same with `ip.src=198.19.0.0/16`", [*REPLAY, "ip.src=198.19.0.0/16"], 0.8),
    ]
    against(testpmd_null_mpps, "testpmd, on `net_null`", loads)


def bench_replay_edits():
    make_small_capture()
    edits = ["push=vlan", "pop=vlan", "map=198.18.0.0/16=198.19.0.0/16", "unique=yes"]
    loads = [(f"replay with `{edit}`", [*REPLAY, edit], None) for edit in edits]
    against(partial(sent_mpps, *REPLAY), "without", loads)


def bench_two_threads():
    make_small_capture()
    for title, words in (("three signed streams of mixed rates", THREE_RATES), ("looped replay", REPLAY)):
        results = interleaved(partial(sent_mpps, *words, threads=2), partial(sent_mpps, *words))
        report_ratio(f"`dpdk:net_null0`, two threads / one: {title}", *results, 1.8)


def nic_path_mpps(*words):
    keys = ["driver=net_ice", "speed_mbps=4000000", f"address0={CARD_ADDRESS}"]
    Path("card.ini").write_text("\n".join(["[card]", *keys, ""]))
    return sent_mpps(
        *words, port=f"dpdk:{CARD_ADDRESS}", under=["unshare", "-m", "sh", "-ec", ON_MODEL_CARD, "sh"]
    )


def testpmd_nic_path_mpps():
    with Testpmd.start(CPUS[-1], "net_null0", *TXONLY, under=["env", f"LD_PRELOAD={NIC_RING}"]) as process:
        return Testpmd(process).mpps("TX")


def bench_nic_path():
    """Both programs send through nic_ring.c, which returns mbufs through the pool as a NIC's driver does."""
    loads = [
        ("signed, paced, 60 bytes, source rotating", SIGNED, None),
        ("three signed streams at 110G, 70G and 23G", THREE_RATES, None),
        ("signed imix, random source", IMIX, None),
    ]
    against(testpmd_nic_path_mpps, "testpmd, on a NIC's path", loads, nic_path_mpps)


def share_sent_on_busy_host(*command, pps, seconds):
    """Of the frames that are due in so long a stretch of a steady run, by the far end's counter."""
    before = received_frames()
    with ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(running("sh", "-c", "while :; do :; done"))
        sender = stack.enter_context(running(*command))
        while received_frames() == before and sender.poll() is None:
            time.sleep(0.01)
        time.sleep(0.3)
        first, start = timed_count()
        time.sleep(seconds)
        last, end = timed_count()
    return 100 * (last - first) / (pps * (end - start))


def timed_count():
    """A reading that no other process has come in the middle of."""
    while True:
        start, frames, end = time.perf_counter(), received_frames(), time.perf_counter()
        if end - start < 0.0005:
            return frames, end


def bench_busy_host():
    run(PKTSMITH, "build", *ROTATING, "count=256", "-o", "frames.pcap")
    share = partial(share_sent_on_busy_host, pps=50_000, seconds=4 * WINDOW_S)
    ours, theirs = interleaved(
        partial(share, PKTSMITH, "send", "-i", "tx0", *ROTATING, "rate=50kpps", "--duration", "20s"),
        partial(
            share, "tcpreplay", "-i", "tx0", "-K", "--pps=50000", "--loop=0", "--duration=20", "frames.pcap"
        ),
    )
    sides = (
        f"{statistics.median(side):.2f}% ({min(side):.2f} to {max(side):.2f})" for side in (ours, theirs)
    )
    title = "50 kpps beside four spinning processes: share of frames sent / tcpreplay's"
    report(title, " / ".join(sides), "99.9%", statistics.median(ours) >= 99.9)


def bench_many_large_streams():
    words = ["size=60..65535", "payload=random", "count=1", *["eth/ip/udp"] * 10_000]
    start = time.perf_counter()
    megabytes = peak_memory_mb(PKTSMITH, "build", *words, "-o", "many.pcap")
    result = f"{megabytes:.0f} MB, {time.perf_counter() - start:.1f} s"
    report("10,000 streams of `size=60..65535 payload=random`", result, "128 MB", megabytes < 128)
