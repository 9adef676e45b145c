"""Workers, stopping and shortfalls, on a real interface."""

import json
import os
import signal
import time

import pytest
from support import PKTSMITH, WHATEVER_THE_RATE, pktsmith

# A busy machine may fall short of any rate, which is exit 3.


def send(lab, line, status=0):
    tolerance = [] if status else WHATEVER_THE_RATE
    done = lab.pktsmith("send", "-i", "raw:tx0", *line.split(), "--json", *tolerance, status=status)
    return json.loads(done.stdout), done.stderr


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_counts_hold_on_several_threads(lab, threads):
    streams = "eth/ip/udp eth/ip/tcp size=100 eth/ipv6/udp size=62..1514"
    flat, _ = send(lab, f"{streams} --count 10007 --threads {threads}")
    paced, _ = send(
        lab,
        f"rate=10kpps count=1001 {streams} rate=30kpps --count 2500 --threads {threads}",
    )
    assert flat["threads"] == paced["threads"] == threads
    assert [stream["tx"]["frames"] for stream in flat["streams"]] == [3336, 3336, 3335]
    assert [stream["tx"]["frames"] for stream in paced["streams"]] == [750, 749, 1001]
    assert paced["duration_s"] >= 0.074
    assert lab.counters()["packets"] == 12507
    assert lab.counters()["bytes"] == flat["tx"]["bytes"] + paced["tx"]["bytes"]


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_unlike_rates_give_one_total_on_any_threads_and_cpus(lab, threads):
    streams = "eth/ip/udp rate=10kpps count=301 eth/ip/tcp size=imix rate=7kpps count=203"
    report, _ = send(lab, f"{streams} --threads {threads} --cpus {max(os.sched_getaffinity(0))}")
    assert report["threads"] == threads
    assert [stream["tx"]["frames"] for stream in report["streams"]] == [301, 203]
    assert lab.counters()["packets"] == 504


@pytest.mark.parametrize(
    "flows, words, threads, warning",
    [
        (9, "", 1, None),
        (9, "--threads 3", 3, None),
        (2, "--threads 3", 2, "on 2 of the 3 threads asked for, because a replay gives each whole flows"),
        (9, "--threads 3 sign=yes", 1, "on one thread, because a signed replay"),
    ],
)
def test_a_replay_has_threads_only_if_asked_and_as_far_as_it_has_flows(lab, flows, words, threads, warning):
    pktsmith("build", "eth/ip/udp", f"udp.srcport=2001..{2000 + flows}", "count=90", "-o", "in.pcap")
    report, _ = send(lab, f"in.pcap rate=max {words}")
    assert (report["threads"], report["tx"]["frames"], lab.counters()["packets"]) == (threads, 90, 90)
    assert [warning in text for text in report["warnings"] if "thread" in text] == [True] * bool(warning)


def test_paced_and_flat_out_streams_together(lab):
    report, _ = send(lab, "eth/ip/udp gap=1ms count=50 eth/ip/tcp count=20000 start=5ms")
    assert [stream["tx"]["frames"] for stream in report["streams"]] == [50, 20000]
    assert lab.counters()["packets"] == 20050


def test_a_rate_out_of_reach_is_said_plainly(lab):
    report, said = send(lab, "eth/ip/udp size=60 rate=40G --link-speed 40G --duration 300ms", 3)
    assert "40.000 Gbit/s" in said
    assert report["tx"]["wire_bps"] < 20e9
    assert report["tx"]["frames"] == lab.counters()["packets"]
    assert "verdict" not in report


def test_oversize_sizes_are_skipped_and_counted(lab):
    lab.run("ip", "link", "set", "tx0", "mtu", "1280")
    report, _ = send(lab, "oversize=skip count=10 eth/ip/udp size=1294,1295,100 eth/ip/udp size=1514")
    assert [(s["tx"]["frames"], s["tx"]["skipped"]) for s in report["streams"]] == [(10, 5), (0, 10)]
    assert lab.counters()["bytes"] == 5 * (1294 + 100)


@pytest.mark.parametrize("pace", ["rate=max", "gap=1h"])
def test_interrupt_gives_the_summary(lab, pace):
    words = [
        "send",
        "-i",
        "raw:tx0",
        "eth/ip/udp",
        pace,
        "--count",
        "1e8",
        "--json-lines",
        "--interval",
        "50ms",
    ]
    sender = lab.start(PKTSMITH, *words)
    while not json.loads(sender.stdout.readline()).get("tx", {}).get("frames"):
        pass
    sender.send_signal(signal.SIGINT)
    report = json.loads(sender.stdout.read().splitlines()[-1])
    assert sender.wait() == 0
    assert 0 < report["tx"]["frames"] == lab.counters()["packets"] < 1e8


def test_long_gaps_are_slept_through(lab):
    start = time.monotonic()
    sender = lab.start(PKTSMITH, "send", "-i", "raw:tx0", "eth/ip/udp", "gap=400ms", "--duration", "1s")
    _, _, usage = os.wait4(sender.pid, 0)
    assert time.monotonic() - start >= 1
    assert usage.ru_utime + usage.ru_stime < 0.5
    assert lab.counters()["packets"] in (2, 3)


@pytest.mark.parametrize("port", ["raw:tx0", "xdp:tx0"])
def test_a_short_run_that_the_port_refuses_whole_fails(lab, port):
    lab.run("ip", "link", "set", "rx0", "mtu", "1500")
    done = lab.pktsmith(
        "send", "-i", port, "eth/ip/udp", "size=9000", "rate=1G", "--duration", "200ms", status=4
    )
    assert lab.counters()["packets"] == 0
    # A sender that is first run when its time is up has offered nothing, and is behind.
    assert ("has taken no frame" if done.returncode == 4 else "did not reach the rate") in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("kpps", [1, 50, 150])
def test_ten_seconds_at_a_rate_give_that_count(lab, kpps):
    report, _ = send(lab, f"eth/ip/udp rate={kpps}kpps --duration 10s")
    assert lab.counters()["packets"] == report["tx"]["frames"] == kpps * 10_000
    assert report["duration_s"] == pytest.approx(10, rel=0.001)
