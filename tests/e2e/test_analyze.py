"""analyze, on captures whose answers are known by construction."""

import bisect
import gzip
import json
import math
import random
import re
from html.parser import HTMLParser
from itertools import accumulate
from pathlib import Path

import pytest
from made_captures import MS, US, S, arp, pcap, spaced, tcp, udp
from support import pktsmith, sample_capture, tshark, write_pcap

START = 1_700_000_000 * S
HEADERS = udp(1226)[:64]  # of a frame that takes 1 us at 10 Gbit/s


def log(path, times_ns, size=1226):
    return write_pcap(path, [(START + time_ns, HEADERS[:size], size) for time_ns in times_ns])


def bursts_of(frames, count, period_ns, gap_ns=US):
    return [burst * period_ns + i * gap_ns for burst in range(count) for i in range(frames)]


def analyze(*words, **options):
    return json.loads(pktsmith("analyze", *words, "--json", **options).stdout)


def test_a_steady_stream():
    report = analyze(log("in.pcap", range(0, 1200 * MS + 1, 100 * US)))
    assert (report["frames"], report["bytes"], report["duration_s"]) == (12001, 12001 * 1226, 1.2)
    assert report["started"] == "2023-11-14T22:13:20.000000Z"
    assert {report["gap_ns"][key] for key in ("min", "mean", "p50", "p99", "max")} == {100 * US}
    assert report["mean_wire_bps"] == 1e8
    assert report["peak_wire_bps"] == {"10us": 1e9, "100us": 1e8, "1ms": 1e8, "1s": 1e8}
    assert report["busy_wire_bps"]["10us"] == 1e9
    assert report["bursts"]["count"] == 0 and report["bursts"]["largest"] is None
    assert report["back_to_back"]["frames"] == 0
    assert report["warnings"] == []


def test_bursts_at_line_rate_and_the_buffer_they_need():
    times_ns = bursts_of(50, 20, MS) + [20 * MS + i * US for i in range(200)]
    report = analyze(log("in.pcap", times_ns), "--bottleneck", "5G")
    assert report["peak_wire_bps"] == {"10us": 1e10, "100us": 1e10, "1ms": 2e9, "1s": 1200 * 1e4}
    bursts = report["bursts"]
    assert (bursts["count"], bursts["frames"], bursts["period_ns"]) == (21, 1200, MS)
    assert bursts["largest"] == {
        "start_s": 0.02,
        "frames": 200,
        "wire_bytes": 250_000,
        "length_ns": 199 * US,
        "wire_bps": 1e10,
    }
    assert report["back_to_back"] == {"frames": 1200 - 21, "link_bps": 1e10, "link_assumed": True}
    assert report["bottleneck"]["buffer_bytes"] == 250_000 - 199 * 625
    assert report["bottleneck"]["max_delay_ns"] == 201 * US
    assert not report["bottleneck"]["overloaded"]
    assert analyze("in.pcap", "--bottleneck", "100M")["bottleneck"]["overloaded"]
    assert analyze("in.pcap", "--burst-gap", "951us")["bursts"]["count"] == 1
    assert analyze("in.pcap", "--burst-gap", "950us")["bursts"]["count"] == 21


def test_one_microburst_in_a_steady_stream():
    times_ns = sorted([*range(0, S, MS), *(500 * MS + i * US for i in range(1, 30))])
    bursts = analyze(log("in.pcap", times_ns))["bursts"]
    assert (bursts["count"], bursts["largest"]["frames"], bursts["largest"]["start_s"]) == (1, 30, 0.5)


def test_random_traffic_against_plain_arithmetic():
    chance = random.Random(8)
    gaps = [int(chance.lognormvariate(8, 2)) for _ in range(20_000)]
    times_ns = [0, *accumulate(gaps)]
    sizes = [chance.choice([54, 60, 590, 1514, 9000]) for _ in times_ns]
    write_pcap("in.pcap", [(t, HEADERS[:42], size) for t, size in zip(times_ns, sizes, strict=True)])
    report = analyze("in.pcap")

    gaps.sort()
    assert (report["gap_ns"]["min"], report["gap_ns"]["max"]) == (gaps[0], gaps[-1])
    for key, share in {"p50": 0.5, "p90": 0.9, "p99": 0.99, "p99_9": 0.999}.items():
        assert report["gap_ns"][key] == pytest.approx(gaps[math.ceil(share * len(gaps)) - 1], rel=0.01)
    assert sum(row["count"] for row in report["gap_histogram"]) == len(gaps)

    wire = [0, *accumulate(max(size, 60) + 24 for size in sizes)]

    def peak_bytes(window_ns):
        return max(
            wire[bisect.bisect_left(times_ns, t + window_ns)] - wire[i] for i, t in enumerate(times_ns)
        )

    for key, window_ns in {"10us": 10 * US, "100us": 100 * US, "1ms": MS, "1s": S}.items():
        found_bytes = round(report["peak_wire_bps"][key] * window_ns / 8 / S)
        assert peak_bytes(window_ns * 0.999) <= found_bytes <= peak_bytes(window_ns)


@pytest.mark.parametrize(
    ("hosts", "snap"), [(("198.18.0.1", "198.19.0.1"), 54), (("2001:2::1", "2001:2::2"), 74)]
)
def test_directions_and_tcp_with_clipped_options(hosts, snap):
    frames = [(0, arp()), (1, tcp(0, flags=0x02, hosts=hosts))]
    frames += spaced([tcp(1400, hosts=hosts)] * 100, 10 * US, US)
    frames += spaced([tcp(0, reply=True, hosts=hosts)] * 50, 20 * US, 3 * US)
    report = analyze(write_pcap("in.pcap", [(t, frame[:snap], len(frame)) for t, frame in sorted(frames)]))
    assert {name: (one["frames"], one["gap_ns"]["p50"]) for name, one in report["classes"].items()} == {
        "forward": (101, 10 * US),
        "reverse": (50, 20 * US),
        "other": (1, 0),
        "tcp_data": (100, 10 * US),
        "tcp_ack": (50, 20 * US),
    }
    assert report["classes"]["forward"]["source"] == hosts[0]
    assert [(f["protocol"], f["source_port"], f["frames"]) for f in report["flows"]["largest"]] == [
        ("tcp", 40000, 101),
        ("tcp", 5201, 50),
        ("arp", None, 1),
    ]
    assert analyze("in.pcap", "--filter", "src port 5201")["frames"] == 50


def test_a_large_flow_is_found_among_more_than_the_table_holds():
    many = "eth/ip/udp", "ip.src=198.18.0.0/15", "count=131072", "gap=1us"
    pktsmith("build", *many, "eth/ip/tcp", "count=300", "gap=100us", "start=100ms", "-o", "in.pcap")
    flows = analyze("in.pcap")["flows"]
    assert not flows["exact"] and flows["count"] > 60_000
    assert flows["largest"][0]["protocol"] == "tcp" and 290 <= flows["largest"][0]["frames"] <= 300


def test_a_real_capture_against_tshark():
    rows = tshark(sample_capture("ssh.pcap"), "frame.time_relative", "frame.len", "tcp.len", "ip.src")
    report = analyze(sample_capture("ssh.pcap"))
    assert (report["frames"], report["bytes"]) == (len(rows), sum(int(row[1]) for row in rows))
    assert report["duration_s"] == pytest.approx(float(rows[-1][0]))
    assert report["classes"]["tcp_data"]["frames"] == sum(row[2] != "0" for row in rows)
    assert report["classes"]["forward"]["frames"] == sum(row[3] == rows[0][3] for row in rows)


def test_before_and_after_a_path_that_packs_frames():
    log("before.pcap", range(0, 10 * MS, 10 * US))
    log("after.pcap", bursts_of(10, 100, 100 * US)[:-3])
    report = analyze("before.pcap", "after.pcap")
    assert (report["gap_ns"]["p50"], report["after"]["gap_ns"]["p50"]) == (10 * US, US)
    assert (report["back_to_back"]["frames"], report["after"]["back_to_back"]["frames"]) == (0, 897)
    change = report["change"]
    assert (change["frames"], change["gap_ns"]["p50"], change["back_to_back"]) == (-3, -9 * US, 897)

    text = " ".join(pktsmith("analyze", "before.pcap", "after.pcap", "--link-speed", "10G").stdout.split())
    assert "3 fewer frames" in text and "median gap went from 10.0 us to 1.00 us" in text
    assert "back to back at 10.000 Gbit/s: 0 (0.0%) before the path, 897 (90.1%) after it" in text


def test_a_rotated_set_is_one_capture():
    times_ns = bursts_of(30, 10, MS)
    whole = analyze(log("whole.pcap", times_ns))
    Path("set").mkdir()
    names = ["set/log2", "set/log10", "set/log0"]
    for name, start in zip(names, (0, 100, 200), strict=True):
        log(name, times_ns[start : start + 100])
    for words in (["set"], ["set/log*"], sorted(names)):
        assert analyze(*words) == {**whole, "files": names}

    assert analyze(*names[:2], "--join")["frames"] == 200
    assert "add --join" in analyze(*names[:2])["warnings"][0]
    Path("set/log3").touch()
    report = analyze("set", status=3)
    assert report["frames"] == 300 and "left out 1 of 4 files: set/log3 is empty" in report["warnings"][0]


def test_time_that_runs_backwards_makes_no_burst_of_the_rest():
    report = analyze(log("in.pcap", [S, S + 2 * MS, S + MS, S + 3 * MS, 0, MS, 2 * MS]))
    assert report["duration_s"] == 0.005
    assert "backwards at 2 frames (numbers 3, 5)" in report["warnings"][0]


def test_stdin():
    assert analyze("-", input=gzip.compress(pcap(spaced([udp()] * 3))), text=False)["gap_ns"]["max"] == MS


def test_the_text_histogram():
    text = pktsmith("analyze", log("in.pcap", bursts_of(10, 11, MS))).stdout
    rows = re.findall(r"^ +(\S+ \S+) to \S+ \S+ +([1-9]\d*) (#+)$", text, re.MULTILINE)
    assert rows == [("1.00 us", "99", "#" * 36), ("630 us", "10", "#" * 4)]
    assert "100.0% of the frames come in 11 bursts, one every 1.00 ms" in text


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_names_stay_text():
    name = "<script>&\udcff.pcap"
    log(name, bursts_of(50, 20, MS))
    words = log("even.pcap", range(0, 20 * MS, 20 * US)), name, "--bottleneck", "5G", "--report", "r.html"
    assert analyze(*words, errors="replace")["after"]["files"] == ["<script>&\ufffd.pcap"]
    page = Page("r.html")
    assert "script" not in page.tags and "<script>&\ufffd.pcap" in page.text
    assert not {"id", "src", "href"} & {key for key, _ in page.attributes}
    assert [value for key, value in page.attributes if key == "aria-label"] == [
        "Gaps between frames",
        "Rate over time, before",
        "Rate over time, after",
        "The largest burst: 50 frames, 0 ns into the capture, after",
        "Queue before a hop of 5.000 Gbit/s",
    ]
    assert page.tags.count("path") > 20


@pytest.mark.parametrize("times_ns", [[0], [0, 0, 0], [0, 1], [0, 0, 5], [0, 1, 2 * 10**18]], ids=str)
def test_the_smallest_captures(times_ns):
    done = pktsmith("analyze", log("in.pcap", times_ns), "--bottleneck", "1G", "--report", "r.html", "--json")
    assert json.loads(done.stdout)["gap_ns"]["count"] == len(times_ns) - 1
    assert not re.search(r"\b(nan|inf)\b", done.stderr + Path("r.html").read_text())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name a capture"),
        (["gone.pcap"], "cannot open gone.pcap"),
        (["in.pcap", "in.pcap", "gone.pcap"], "cannot open gone.pcap"),
        (["empty.pcap"], "empty.pcap holds no frames"),
        (["in.pcap", "--filter", "tcp"], "matches the filter"),
        (["in.pcap", "--bottleneck", "fast"], "--bottleneck"),
        (["in.pcap", "--report", "no/r.html"], "make its folder first"),
        (["--report", "empty.pcap", "in.pcap"], "would replace a capture"),
    ],
    ids=str,
)
def test_refusals(words, message):
    log("in.pcap", [0, 1])
    log("empty.pcap", [])
    done = pktsmith("analyze", *words, status=2)
    assert message in done.stderr and done.stderr.count("\n") == 1 and not done.stdout
