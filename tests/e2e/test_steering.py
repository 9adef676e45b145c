"""--control and pktsmith ctl, against the peer's counters and tcpdump's times."""

import json
import os
import re
import signal
import socket
import statistics
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import pytest
from links import BUSY_MACHINE, PORTS, SWITCH, Running, add_far_machine
from support import PKTSMITH, ROOT, TIMEOUT_S, pktsmith
from wires import wait_for

STREAMS = [
    "eth/ip/udp",
    "name=voice",
    "size=100",
    "rate=500pps",
    "eth/ip/udp",
    "name=data",
    "size=200",
    "rate=200pps",
]
CONTROLLED = ["--control", "run.sock", "--duration", "60s"]


def ctl(*words, status=0):
    return pktsmith("ctl", "run.sock", *words, status=status)


def snapshot():
    return json.loads(ctl("status", "--json").stdout)


def sent(name):
    return next(stream["tx"]["frames"] for stream in snapshot()["streams"] if stream["name"] == name)


def wait_for_more(name, frames):
    goal = sent(name) + frames
    wait_for(lambda: sent(name) >= goal)


def start(lab, *words):
    process = lab.start(PKTSMITH, *words, *CONTROLLED, "--json", "--quiet")
    wait_for(lambda: '"running": true' in ctl("status", "--json", status=None).stdout)
    return process


def start_with_lines(lab, *words, **options):
    words = ["send", "-i", "tx0", "--duration", "60s", "--json-lines", "--interval", "50ms", *words]
    process = lab.start(PKTSMITH, *words, **options)
    while json.loads(process.stdout.readline())["type"] != "interval":
        pass
    return process


def report_of(process, status=0):
    output, errors = process.communicate(timeout=TIMEOUT_S)
    assert process.returncode == status, errors
    return json.loads(output)


def client():
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(TIMEOUT_S)
    connection.connect("run.sock")
    return connection


@pytest.mark.parametrize("is_far", [False, True])
def test_a_steered_test_counts_exactly_and_lists_its_changes(lab, monkeypatch, is_far):
    if is_far:
        add_far_machine(lab, monkeypatch)
    ports = ["--tx", "ssh://far/rx0", "--rx", "tx0"] if is_far else ["--tx", "rx0", "--rx", "tx0"]
    process = start(lab, "test", *ports, *BUSY_MACHINE, "--settle", "200ms", *STREAMS)
    ctl("set", "voice", "rate=4kpps")
    wait_for_more("voice", 400)
    ctl("pause", "voice")
    wait_for_more("data", 60)
    held = sent("voice")
    wait_for_more("data", 60)
    assert sent("voice") == held
    assert re.search(r"voice .*paused", ctl("status").stdout)
    ctl("resume", "voice")
    wait_for_more("voice", 100)
    ctl("stop")
    report = report_of(process, status=3)
    assert ["stopped" in reason for reason in report["reasons"]] == [True]
    assert [event["what"] for event in report["events"]] == [
        "stream voice set to rate=4kpps",
        "stream voice paused",
        "stream voice resumed",
    ]
    arrived = lab.counters("tx0")
    voice, data = (stream["rx"]["frames"] for stream in report["streams"])
    assert arrived["bytes"] - 60 * arrived["packets"] == 40 * voice + 140 * data
    assert report["tx"]["frames"] == voice + data and report["rx"]["lost"] == 0
    assert not Path("run.sock").exists()


def test_a_pause_is_no_shortfall(lab):
    lab.sh(SWITCH)
    words = [
        *PORTS,
        "--rate-tolerance",
        "40%",
        "--control",
        "run.sock",
        "--settle",
        "200ms",
        "--duration",
        "2s",
    ]
    test = Running(lab, *words, "rate=1kpps")
    ctl("pause", "s1")
    report = test.report(0)
    assert report["verdict"] == "pass" and report["tx"]["frames"] < 1200


def test_a_rate_that_was_asked_for_a_while_and_not_reached_is_no_pass(lab):
    words = [
        "--tx",
        "tx0",
        "--rx",
        "rx0",
        "--rate-tolerance",
        "30%",
        "--control",
        "run.sock",
        "--settle",
        "200ms",
    ]
    test = Running(lab, *words, "--duration", "2s", "--link-speed", "100G", "size=60", "rate=1kpps")
    ctl("set", "s1", "rate=90G")
    time.sleep(0.05)
    ctl("set", "s1", "rate=1kpps")
    report = test.report(3)
    assert report["rate_share"] < 0.1 and report["asked"]["wire_bps"] > 1e9


def test_a_send_that_is_stopped_in_a_pause_reached_its_rate(lab):
    process = start(lab, "send", "-i", "tx0", "--rate-tolerance", "50%", "eth/ip/udp", "rate=1kpps")
    wait_for_more("s1", 50)
    ctl("pause", "s1")
    time.sleep(0.5)
    ctl("stop")
    assert report_of(process)["rate_reached"]


def test_the_gaps_on_the_wire_follow_the_rate(lab):
    dump = lab.start("tcpdump", "-i", "rx0", "-n", "-tt", "-l", "--immediate-mode", "udp")
    while "listening" not in dump.stderr.readline():
        pass
    process = start(lab, "send", "-i", "tx0", "eth/ip/udp", "rate=100pps")
    wait_for_more("s1", 20)
    ctl("set", "s1", "gap=2ms")
    wait_for_more("s1", 100)
    ctl("stop")
    frames = report_of(process)["tx"]["frames"]
    times = [float(dump.stdout.readline().split()[0]) for _ in range(frames)]
    gaps = [after - before for before, after in pairwise(times)]
    assert statistics.median(gaps[:19]) == pytest.approx(0.010, rel=0.15)
    assert statistics.median(gaps[-90:]) == pytest.approx(0.002, rel=0.15)


def test_bad_commands_and_clients_leave_the_run_alone(lab):
    process = start(
        lab, "send", "-i", "tx0", *STREAMS, "eth/ip/udp", "name=ramp", "rate=1pps,2pps", "step-time=20s"
    )
    assert Path("run.sock").stat().st_mode & 0o777 == 0o600
    for words, message in [
        ("set voic rate=1M", "did you mean voice?"),
        ("set voice rate=fast", "rate: "),
        ("set voice rate=0", "rate: "),
        ("set voice rate=1M,2M", "give one rate"),
        ("set voice size=100", "size cannot change"),
        ("pause ramp", "it is a ramp"),
        ("faster", "one of: set STREAM"),
    ]:
        assert message in ctl(*words.split(), status=2).stderr
    with client() as silent, client() as deaf, client() as wrong:
        silent.sendall(b'{"do": "st')
        deaf.sendall(b'{"do": "snapshot"}\n' * 2000)
        with client() as dying:
            dying.sendall(b'{"do": "snapshot"}\n')
        replies = wrong.makefile()
        for line in b"\xff junk", b"[]", b'{"do": "update", "stream": "voice", "rate": 5}':
            wrong.sendall(line + b"\n")
            assert json.loads(replies.readline())["error"]["message"]
        wait_for_more("voice", 10)
        ctl("stop")
        assert not report_of(process).get("events")


def test_a_stale_socket_is_replaced_and_a_live_one_or_a_file_is_not(lab):
    words = ["send", "-i", "tx0", "eth/ip/udp", "rate=100pps"]
    Path("run.sock").write_text("mine")
    assert "is no socket" in lab.pktsmith(*words, *CONTROLLED, status=2).stderr
    os.unlink("run.sock")
    killed = start(lab, *words)
    assert "is in use" in lab.pktsmith(*words, *CONTROLLED, status=2).stderr
    killed.kill()
    killed.wait()
    assert "no run answers" in ctl("status", status=4).stderr
    process = start(lab, *words)
    process.terminate()
    report_of(process)
    assert not Path("run.sock").exists()


def test_the_manuals_program_steers_a_run(lab):
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/steering.md").read_text(), re.DOTALL)
    process = start(lab, "send", "-i", "tx0", *STREAMS)
    assert int(subprocess.check_output([sys.executable, "-c", program, "run.sock"], timeout=TIMEOUT_S)) > 0
    assert snapshot()["streams"][0]["asked_wire_bps"] == 2000 * 124 * 8
    ctl("stop")
    assert report_of(process)["tx"]["frames"] == lab.counters()["packets"]


def test_commands_on_stdin_are_answered_on_stdout(lab):
    process = start_with_lines(lab, "--stop-on-eof", *STREAMS, stdin=subprocess.PIPE)
    request = {"do": "update", "stream": "data", "paused": True, "id": 7}
    output, _ = process.communicate(json.dumps(request) + "\n", timeout=TIMEOUT_S)
    lines = [json.loads(line) for line in output.splitlines()]
    assert {"type": "reply", "id": 7} in lines
    assert [event["what"] for event in lines[-1]["events"]] == ["stream data paused"]


def test_sigusr1_prints_the_totals_and_the_run_goes_on(lab):
    process = start_with_lines(lab, *STREAMS)
    process.send_signal(signal.SIGUSR1)
    while (line := json.loads(process.stdout.readline()))["type"] != "status":
        pass
    while not process.stderr.readline().lstrip().startswith("Total"):
        pass
    assert json.loads(process.stdout.readline())["type"] == "interval"
    process.terminate()
    assert 0 < line["tx"]["frames"] <= json.loads(process.stdout.readlines()[-1])["tx"]["frames"]
