"""When frames go and in what order, read from file: ports."""

import json
from collections import Counter
from itertools import pairwise

import pytest
from support import pktsmith, read_pcap

US, MS, S = 10**3, 10**6, 10**9
# The TTL tells the streams apart.
A, B, C = (f"eth/ip/udp ip.ttl={ord(name)}" for name in "abc")


def send(line):
    pktsmith("send", "-i", "file:out.pcap", *line.split())
    return read_pcap("out.pcap")


def times(line):
    return [time_ns for time_ns, _ in send(line)]


def order(frames):
    return "".join(chr(frame[22]) for _, frame in frames)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", [0]),
        ("gap=500ns count=3", [0, 500, 1000]),
        ("rate=40G size=60 count=6", [0, 16, 33, 50, 67, 84]),
        ("rate=50% size=1226 count=3 --link-speed 10G", [0, 2000, 4000]),
        ("data-rate=1G size=1000 count=3", [0, 8000, 16000]),
        ("rate=1G size=101,226 count=4", [0, 1000, 3000, 4000]),
        ("rate=max size=101 count=3 --link-speed 1G", [0, 1000, 2000]),
        ("ipg=12 size=101 count=3 --link-speed 1G", [0, 1000, 2000]),
        ("ipg=872 size=9000 count=2 --link-speed 10G", [0, 7907]),
        ("gap=1ms start=1s count=2", [S, S + MS]),
        ("gap=1ms burst=3 burst-gap=10ms count=7", [n * MS for n in (0, 1, 2, 12, 13, 14, 24)]),
        ("burst=2 burst-gap=1ms --duration 2.5ms", [0, 0, MS, MS, 2 * MS, 2 * MS]),
        ("gap=1ms count=2 loop=forever loop-gap=100ms --count 5", [n * MS for n in (0, 1, 101, 102, 202)]),
        (
            "rate=3kpps..1kpps:2kpps step-time=1ms loop=2",
            [0, 333333, 666666, MS, 2 * MS, 2333333, 2666666, 3 * MS],
        ),
        ("gap=1h --duration 3h", [0, 3600 * S, 7200 * S]),
    ],
)
def test_times_of_one_stream(line, expected):
    assert times(f"{A} {line}") == expected


@pytest.mark.parametrize("kpps", [1, 50, 150])
def test_ten_seconds_at_a_rate_give_that_count(kpps):
    done = pktsmith(*f"send -i file:/dev/null {A} rate={kpps}kpps --duration 10s --json".split())
    assert json.loads(done.stdout)["tx"]["frames"] == kpps * 10_000


def test_rate_steps_give_exact_counts():
    assert Counter(t // (2 * S) for t in times(f"{A} rate=10kpps,20kpps step-time=2s")) == {
        0: 20000,
        1: 40000,
    }


def test_size_ramp_keeps_the_bit_rate():
    frames = send(f"{A} data-rate=8M size=500..100:200 step-time=3ms")
    assert Counter((t // (3 * MS), len(frame)) for t, frame in frames) == {
        (0, 500): 6,
        (1, 300): 10,
        (2, 100): 30,
    }


def test_equal_streams_interleave_evenly():
    frames = send(f"gap=9us {A} {B} {C} --duration 90us")
    assert order(frames) == "abc" * 10
    assert [t for t, _ in frames] == list(range(0, 90 * US, 3 * US))


def test_each_stream_keeps_its_own_rate_and_count():
    frames = send(f"{A} rate=1kpps {B} gap=250us count=10 {C} rate=84k size=60 --duration 1s")
    assert Counter(order(frames)) == {"a": 1000, "b": 10, "c": 125}


def test_ten_thousand_streams():
    with open("many.plan", "w") as plan:
        plan.write("[plan]\nversion = 1\nduration = 30ms\n")
        for i in range(10000):
            plan.write(f"[stream n{i}]\nsource = eth/ip/udp\nudp.srcport = {i}\ngap = 10ms\n")
    report = json.loads(pktsmith("run", "many.plan", "-i", "file:out.pcap", "--json").stdout)
    assert [stream["tx"]["frames"] for stream in report["streams"]] == [3] * 10000
    sent = [(t, int.from_bytes(frame[34:36])) for t, frame in read_pcap("out.pcap")]
    assert sent == [(i * US, i % 10000) for i in range(30000)]


def test_weights():
    assert Counter(order(send(f"{A} weight=3 {B} {C} rate=2kpps --rate 10kpps --duration 1s"))) == {
        "a": 6000,
        "b": 2000,
        "c": 2000,
    }
    assert order(send(f"{A} weight=2 {B} --count 9")) == "aba" * 3


def test_sequence_order_with_cycles_and_a_pause():
    frames = send(f"--order sequence gap=1ms loop=2 {A} count=2 {B} count=1 loop-gap=10ms")
    assert order(frames) == "aabaab"
    assert [t // MS for t, _ in frames] == [0, 1, 2, 12, 13, 14]
    assert order(send(f"--order sequence {A} count=70 {B} count=2")) == "a" * 70 + "bb"


@pytest.mark.parametrize("pace", ["gap=3us", ""])
def test_random_order_keeps_shares_and_times(pace):
    frames = send(f"--order random count=200 {pace} {A} {B} {C}")
    rounds = Counter(order(frames[i : i + 3]) for i in range(0, 600, 3))
    assert sorted(rounds) == ["abc", "acb", "bac", "bca", "cab", "cba"]
    assert {b[0] - a[0] for a, b in pairwise(frames)} == {US if pace else 0}


def test_line_rate_is_reported_exactly():
    line = f"send -i file:/dev/null {A} size=60 rate=100% --link-speed 40G --duration 1ms --json"
    tx = json.loads(pktsmith(*line.split()).stdout)["tx"]
    assert tx["frames"] == 59524
    assert tx["wire_bps"] == pytest.approx(40e9, rel=1e-5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rate=1M", "no end"),
        ("rate=max --duration 1s", "add count=, rate= or --link-speed"),
        ("rate=50% count=1", "add --link-speed"),
        ("ipg=12 count=1", "add --link-speed"),
        ("rate=11G count=1 --link-speed 10G", "11.000 Gbit/s is above the link speed"),
        ("rate=1M count=1 --rate 1G", "drop --rate"),
        (f"rate=2G {B} --rate 1G --count 1", "raise --rate"),
    ],
)
def test_refusals(line, message):
    assert message in pktsmith("send", "-i", "file:out.pcap", *f"{A} {line}".split(), status=2).stderr
