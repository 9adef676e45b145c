"""What `send` prints, how it ends, and what its exit status says."""

import contextlib
import csv
import json
import os
import pty
import signal
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support import PKTSMITH, TIMEOUT_S, WHATEVER_THE_RATE, pktsmith

TWO_STREAMS = ("eth/ip/udp", "size=1226", "rate=1G", "eth/ipv6/udp", 'name==1,"b"', "size=101", "gap=4us")
SLOW = ("eth/ip/udp", "rate=1kpps", "--duration", "100s", "--interval", "10ms")
COUNTS = ("frames", "bytes", "failed", "skipped")


def test_summary_labels_wire_and_data_rate():
    done = pktsmith("send", "-i", "file:o", *TWO_STREAMS, "--duration", "1ms", "--link-speed", "10G")
    assert done.stdout.splitlines() == [
        "Sending on file:o (file), 1 thread, at 1.250 Gbit/s wire rate",
        "Sent 350 frames (147,850 bytes) in 1.00 ms",
        "  wire rate   1.250 Gbit/s (12.5% of 10.000 Gbit/s)",
        "  data rate   1.183 Gbit/s",
        "  frame rate  350.000 kpps",
        "",
        "  stream          frames       wire rate       data rate    frame rate",
        "  s1                 100    1.000 Gbit/s  980.800 Mbit/s  100.000 kpps",
        '  =1,"b"             250  250.000 Mbit/s  202.000 Mbit/s  250.000 kpps',
    ]
    assert pktsmith("send", "-i", "file:o", "eth", "--quiet").stdout == ""


@pytest.mark.parametrize("extra", [(), ("--order", "sequence"), ("--order", "random"), ("start=3s",)])
def test_each_stream_has_the_rate_of_its_own_time(extra):
    streams = [word for gap_ms in (10, 20, 25, 40) for word in ("eth/ip/udp", f"gap={gap_ms}ms", "count=8")]
    report = json.loads(pktsmith("send", "-i", "file:o", *streams, *extra, "--json").stdout)
    assert [stream["tx"]["pps"] for stream in report["streams"]] == [100, 50, 40, 25]
    assert [stream["duration_s"] for stream in report["streams"]] == [0.08, 0.16, 0.2, 0.32]


def test_a_stream_that_the_run_cuts_short_lasts_as_long_as_the_run():
    streams = ("gap=10ms", "eth/ip/udp", "count=5", "eth/ip/udp", "start=500ms", "eth/ip/udp", "start=2s")
    report = json.loads(pktsmith("send", "-i", "file:o", *streams, "--duration", "1s", "--json").stdout)
    assert [(s["duration_s"], s["tx"]["pps"]) for s in report["streams"]] == [(0.05, 100), (0.5, 100), (0, 0)]


def test_waiting_for_a_full_port_is_timed(lab):
    words = ("send", "-i", "raw:tx0", "eth/ip/udp", "size=1250", "count=500", "--json")
    assert json.loads(lab.pktsmith(*words[:-2], "count=10", "--json").stdout)["port_full_ns"] == 0
    lab.sh("tc qdisc add dev tx0 root tbf rate 10mbit burst 2k limit 4k")
    report = json.loads(lab.pktsmith(*words).stdout)
    assert 0 < report["port_full_ns"] <= report["duration_s"] * 1e9


def test_a_file_in_which_no_time_passes_has_no_rates():
    done = pktsmith("send", "-i", "file:o", "count=2", "eth/ip/udp", "eth/ip/tcp")
    assert [line.split() for line in done.stdout.splitlines()[-3:]] == [
        ["stream", "frames"],
        ["s1", "2"],
        ["s2", "2"],
    ]


def test_json_and_csv_hold_the_same_figures():
    done = pktsmith("send", "-i", "file:o", *TWO_STREAMS, "--duration", "1ms", "--json", "--csv", "o.csv")
    report = json.loads(done.stdout)
    assert "Sent 350 frames" in done.stderr
    expected = {"version": 1, "backend": "file", "threads": 1, "seed": 1, "duration_s": 0.001, "warnings": []}
    assert {key: report[key] for key in expected} == expected
    rates = {"pps": 350_000, "data_bps": 1_182_800_000, "wire_bps": 1_250_000_000}
    assert report["tx"] == {"frames": 350, "bytes": 147_850, "failed": 0, "skipped": 0, **rates}
    assert report["asked"] == rates and report["rate_reached"]

    with open("o.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["scope"], row["name"]) for row in rows] == [
        ("stream", "s1"),
        ("stream", '\'=1,"b"'),
        ("total", ""),
    ]
    for row, source in zip(rows, [*report["streams"], report], strict=True):
        assert {key: float(row[f"tx_{key}"]) for key in source["tx"]} == source["tx"]


def test_bad_csv_path_is_found_before_sending(lab):
    done = lab.pktsmith("send", "-i", "tx0", "eth/ip/udp", "--csv", "no/folder.csv", status=2)
    assert "no/folder.csv" in done.stderr and lab.counters()["packets"] == 0


def test_intervals_sum_to_the_totals_and_to_what_arrived(lab):
    before = datetime.now(UTC)
    streams = ("rate=2kpps", "eth/ip/udp", "count=301", "eth/ip/tcp", "count=77", "size=imix")
    done = lab.pktsmith(
        "send", "-i", "tx0", *streams, "--json-lines", "--interval", "20ms", *WHATEVER_THE_RATE
    )
    start, *intervals, report = map(json.loads, done.stdout.splitlines())
    assert (start["type"], report["type"]) == ("start", "report")
    assert {interval["type"] for interval in intervals} == {"interval"} and intervals[-1]["progress"] == 1
    for key in COUNTS:
        assert sum(interval["tx"][key] for interval in intervals) == report["tx"][key]
        for index, stream in enumerate(report["streams"]):
            assert sum(interval["streams"][index]["tx"][key] for interval in intervals) == stream["tx"][key]
    arrived = lab.counters()
    assert (arrived["packets"], arrived["bytes"]) == (378, report["tx"]["bytes"])
    assert report["device"] == {"tx_frames": 378, "tx_errors": 0}
    started, first, last = (
        datetime.fromisoformat(report[k]) for k in ("started", "first_frame", "last_frame")
    )
    assert before <= started <= first < last <= datetime.now(UTC)


def test_rate_out_of_reach_is_inconclusive(lab):
    words = ("eth/ip/udp", "rate=40G", "--link-speed", "40G", "--duration", "250ms", "--threads", "1")
    done = lab.pktsmith("send", "-i", "tx0", *words, "--json", status=3)
    report = json.loads(done.stdout)
    assert not report["rate_reached"] and report["tx"]["wire_bps"] < report["asked"]["wire_bps"] == 40e9
    assert "asked 40.000 Gbit/s (59.524 Mpps), achieved" in done.stderr
    assert any("did not reach the rate" in warning for warning in report["warnings"])


def read_until_sending(child):
    lines = (json.loads(line) for line in child.stdout)
    assert any(line.get("total_frames") for line in lines)


def thread_names(pid):
    for path in Path(f"/proc/{pid}/task").glob("*/comm"):
        with contextlib.suppress(OSError):
            yield path.read_text()


def last_line(child, status):
    report = json.loads(child.stdout.readlines()[-1])
    assert child.wait(TIMEOUT_S) in status
    return report


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_ends_the_run_with_its_report(lab, number):
    child = lab.start(PKTSMITH, "send", "-i", "tx0", *SLOW, "--json-lines")
    read_until_sending(child)
    child.send_signal(number)
    report = last_line(child, status=(0,))
    assert report["stopped"] and report["tx"]["frames"] == lab.counters()["packets"]


def test_signal_stops_traffic_while_nobody_reads_the_output(lab):
    streams = ("eth/ip/udp",) * 999
    child = lab.start(PKTSMITH, "send", "-i", "tx0", "rate=1pps", *streams, *SLOW, "--json-lines")
    child.stdout.readline()
    child.stdout.read(1)  # of a line that the pipe cannot hold
    child.send_signal(signal.SIGINT)
    deadline = time.monotonic() + TIMEOUT_S
    while any(name == "pks-send\n" for name in thread_names(child.pid)):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert last_line(child, status=(0,))["stopped"]


def test_closing_stdin_ends_the_run_with_its_report(lab):
    plan = pktsmith("send", "-i", "tx0", *SLOW, "--save-plan", "-").stdout
    child = lab.start(PKTSMITH, "run", "-", "--json-lines", "--stop-on-eof", stdin=-1)
    print(plan, end="\0", file=child.stdin, flush=True)
    read_until_sending(child)
    child.stdin.close()
    assert last_line(child, status=(0,))["stopped"]
    assert "NUL" in pktsmith("run", "-", "--stop-on-eof", input=plan, status=2).stderr


def test_losing_the_reader_ends_the_run(lab):
    child = lab.start(PKTSMITH, "send", "-i", "tx0", *SLOW, "--json-lines", "--csv", "o.csv")
    read_until_sending(child)
    child.stdout.close()
    assert child.wait(TIMEOUT_S) == 0
    assert ", then stopped" in child.stderr.read() and Path("o.csv").exists()


def test_lost_link_gives_the_totals_and_the_error(lab):
    child = lab.start(PKTSMITH, "send", "-i", "tx0", *SLOW, "--json-lines")
    read_until_sending(child)
    lab.sh("ip link del tx0")
    report = last_line(child, status=(4,))
    assert report["tx"]["frames"] > 0 and report["error"]["kind"] == "system"


def test_terminal_gets_a_progress_bar(lab):
    controller, terminal = pty.openpty()
    child = lab.start(PKTSMITH, "send", "-i", "tx0", *SLOW, stdout=terminal)
    os.close(terminal)
    shown = b""
    while shown.count(b"\r[") < 2:
        shown += os.read(controller, 4096)
    os.close(controller)
    assert shown.startswith(b"Sending on tx0 (raw") and shown.count(b"\n") == 1 and b"% " in shown
    assert child.wait(TIMEOUT_S) == 0
