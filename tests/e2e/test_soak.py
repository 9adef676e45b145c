"""A run over time, and what is left of one that is killed."""

import csv
import json
import os
import time
from pathlib import Path

import pytest
from documents import Page, junit_cases, pdf_lines
from links import PORTS, SWITCH, Running, add_middlebox, fault, judged
from support import TIMEOUT_S, WHATEVER_THE_RATE, pktsmith, require_tool

STEADY = [*WHATEVER_THE_RATE, "--catch-up", "0%", "--settle", "100ms", "size=200"]
START = {"type": "start", "command": "test", "expected_s": 86400, "setup": {}}


def interval(second, lost=0, latency_ns=1000):
    counts = {
        "tx": {"frames": 100, "bytes": 10_000},
        "rx": {"frames": 100 - lost, "bytes": 100 * (100 - lost), "lost": lost},
        "latency_ns": {"mean": 1000, "max": latency_ns},
    }
    streams = [{"name": "s1", "direction": "forward", **counts}]
    return {"type": "interval", "elapsed_s": second, "interval_s": 1, **counts, "streams": streams}


def log_of(*lines):
    return "".join(json.dumps(line) + "\n" for line in lines)


def rows_of(path, scope):
    with open(path) as file:
        return [row for row in csv.DictReader(file) if row["scope"] == scope]


def wait_until(condition, seconds=TIMEOUT_S):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_killed_run_leaves_unfinished_reports_and_its_log_gives_the_rest(lab):
    require_tool("nft")
    lab.sh(SWITCH + fault("numgen inc mod 10 == 7 drop"))
    Path("r.html").write_text("PASS of yesterday")
    words = "rate=1kpps --duration 5m --max-loss 100% --circuit C-17"
    words += " --report r.html --report r.xml --report r.pdf --csv r.csv"
    test = lab.start(
        "pktsmith", "test", *PORTS, *STEADY, *words.split(), "--json-lines", "--interval", "100ms"
    )
    log = [test.stdout.readline() for _ in range(4)]
    wait_until(lambda: log.append(test.stdout.readline()) or Path("r.csv").exists())
    test.kill()
    assert sorted(os.listdir()) == ["r.csv", "r.html", "r.pdf", "r.xml"]

    cut_short = "".join(log) + log[-1][:100]
    pktsmith("report", "-", "-o", "l.html", "-o", "l.xml", "-o", "l.pdf", "--csv", "l.csv", input=cut_short)
    for name in "r", "l":
        page, lines = Page(f"{name}.html"), pdf_lines(f"{name}.pdf")
        assert page.banner[0] == "UNFINISHED" and "UNFINISHED" in lines and "Circuit C-17" in lines
        assert not {"pass", "signature"} & set(" ".join(page.texts + lines).lower().split())
        assert junit_cases(f"{name}.xml") == {"test verdict": "error", "stream s1, forward": "error"}
    (total,) = rows_of("l.csv", "total")
    assert (total["verdict"], total["unfinished"]) == ("inconclusive", "true")
    for side, key in ("tx", "frames"), ("rx", "frames"), ("rx", "lost"):
        assert int(total[f"{side}_{key}"]) == sum(json.loads(line)[side][key] for line in log[1:]) > 0


def test_the_last_report_replaces_the_unfinished_one_and_a_pipe_gets_only_that(lab):
    words = ["rate=1kpps", "--duration", "5m", "--report", "r.html", "--csv", "/dev/stderr", "--quiet"]
    test = Running(lab, "--tx", "tx0", "--rx", "rx0", *STEADY, *words)
    wait_until(lambda: test.next_line() and Path("r.html").exists())
    test.press_ctrl_c()
    assert "unfinished" not in test.report(3) and Page("r.html").banner[0] == "INCONCLUSIVE"
    assert test.process.stderr.read().count("\ntotal,") == 1


@pytest.mark.slow
def test_the_reports_are_replaced_each_minute(lab):
    words = ["--tx", "tx0", "--rx", "rx0", *STEADY, "rate=1kpps", "--duration", "90s", "--csv", "r.csv"]
    lab.start("pktsmith", "test", *words)
    wait_until(lambda: Path("r.csv").exists() and float(rows_of("r.csv", "total")[0]["duration_s"]) >= 60)
    assert rows_of("r.csv", "total")[0]["unfinished"] == "true"


def test_a_long_log_keeps_every_count_and_its_one_spike():
    lines = [interval(s, lost=s % 1000 == 0, latency_ns=9000 if s == 1234 else 1000) for s in range(1, 5001)]
    pktsmith("report", "-", "--csv", "r.csv", input=log_of(START, *lines).replace("true", "1"))
    rows = rows_of("r.csv", "interval")
    assert 300 <= len(rows) <= 600 and float(rows[-1]["elapsed_s"]) == 5000
    assert [sum(int(row[key]) for row in rows) for key in ("tx_frames", "rx_lost")] == [500_000, 5]
    (spike,) = (row for row in rows if row["latency_ns_max"] == "9000")
    assert 0 <= float(spike["elapsed_s"]) - 1234 < float(spike["interval_s"])


PASSED = {"type": "report", "version": 1, "verdict": "pass", "setup": {}}


@pytest.mark.parametrize(
    "text, headline",
    [
        (log_of(START), "UNFINISHED"),
        (log_of(START, interval(1)) + "\0" * 300, "UNFINISHED"),
        (log_of(START, interval(1), PASSED)[:-3], "UNFINISHED"),
        (log_of(START, PASSED, START, interval(1)), "UNFINISHED"),
        (log_of({**PASSED, "unfinished": True}), "UNFINISHED"),
        ("\ufeff" + log_of(START, interval(1), PASSED).replace("\n", "\r\n\r\n"), "PASS"),
    ],
    ids=["no interval", "zeros", "cut report", "second run", "marked", "saved on Windows"],
)
def test_only_a_whole_report_at_the_end_of_a_log_says_pass(text, headline):
    pktsmith("report", "-", "-o", "r.html", "-o", "r.xml", input=text)
    assert Page("r.html").banner[0] == headline
    assert set(junit_cases("r.xml").values()) == {"pass" if headline == "PASS" else "error"}


def test_a_log_that_is_damaged_before_its_end_is_refused():
    text = log_of(START) + "{damage\n" + log_of(interval(1), interval(2))
    assert "it is not JSON" in pktsmith("report", "-", "-o", "r.html", input=text, status=2).stderr


def test_one_late_frame_shows_in_its_interval_alone(lab):
    add_middlebox(lab, "if n == 30: held, out = frame, []\nif n == 60: out = [frame, held]")
    test = Running(lab, *PORTS, *STEADY, "rate=100pps", "--count", 80, "--report", "r.html")
    *intervals, report = map(json.loads, test.process.stdout)
    worst_ns = report["latency_ns"]["max"]
    assert worst_ns > 200_000_000
    for rows in intervals, report["intervals"], [line["streams"][0] for line in intervals]:
        timed = [row for row in rows if row["rx"]["frames"]]
        assert all(0 < row["latency_ns"]["mean"] <= row["latency_ns"]["max"] for row in timed)
        assert [row["latency_ns"]["max"] for row in timed].count(worst_ns) == 1
    rows = [row for row in report["intervals"] if row["rx"]["frames"]]
    mean_ns = sum(row["latency_ns"]["mean"] * row["rx"]["frames"] for row in rows) / 80
    assert mean_ns == pytest.approx(report["latency_ns"]["mean"], abs=2)
    assert {"Mean latency", "Highest latency"} <= set(Page("r.html").texts)


def test_only_the_stream_that_lost_a_frame_has_an_errored_second(lab):
    require_tool("nft")
    lab.sh(SWITCH + fault("ip dscp 10 numgen inc mod 100000 == 7 drop"))
    streams = ["rate=1kpps", "eth/ip/udp", "ip.dsfield.dscp=10", "eth/ip/udp"]
    report = judged(
        lab, *PORTS, *STEADY, *streams, "--duration", "1.2s", "--report", "r.html", verdict="fail"
    )
    assert [stream["seconds"]["errored"] for stream in report["streams"]] == [1, 0]
    assert ["s1", str(report["streams"][0]["seconds"]["total"]), "1", "0", "0"] in Page("r.html").rows
