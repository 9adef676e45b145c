"""Ports on another machine, through a real sshd in a second namespace."""

import json
import os
import signal
from pathlib import Path

import pytest
from links import BUSY_MACHINE, Running, add_far_machine, judged, script
from model.models import ETHTOOL, can_statistics, preloaded
from receiving import counts
from support import PKTSMITH, WHATEVER_THE_RATE, pktsmith
from wires import wait_for

TO_FAR = ["--tx", "tx0", "--rx", "ssh://far/rx0"]
FROM_FAR = ["--tx", "ssh://root@198.19.255.2:2222/raw:rx0", "--rx", "tx0"]
HUNDRED = [*BUSY_MACHINE, "rate=2kpps", "--count", 100]
LONG = ["rate=1kpps", "--duration", "60s"]


@pytest.fixture
def far(lab, monkeypatch):
    return add_far_machine(lab, monkeypatch)


def far_frames(far):
    return json.loads(far.sh("ip -j -s link show rx0"))[0]["stats64"]["tx"]["packets"]


def traced_program():
    """A far end that leaves its process id in a file."""
    return ["--remote-program", script("a b;c", f'echo $$ > {Path.cwd()}/pid; exec {PKTSMITH} "$@"')]


def test_latency_needs_synchronised_clocks_and_jitter_does_not(lab, far):
    report = judged(lab, *TO_FAR, "eth/ip/udp", *HUNDRED, "--bidirectional")
    assert counts(report["rx"]) == {"frames": 200}
    assert "jitter_ns" in report and "latency_ns" not in report
    assert judged(lab, *FROM_FAR, *HUNDRED, "--synced-clocks")["latency_ns"]["min"] > 0
    assert "--synced-clocks" in lab.pktsmith("test", *TO_FAR, "--max-latency", "1ms", status=2).stderr


def test_a_far_ports_card_and_its_delays_over_time_reach_the_report(lab, far):
    can_statistics("rx0", "mlx4_en", [])
    Path("rx0.module").write_bytes(b"\x03" + bytes(19) + b"FAR OPTICS" + bytes(226))
    program = script("far", f'cd {Path.cwd()}; exec {" ".join(map(str, preloaded(ETHTOOL)))} "$@"')
    report = judged(lab, *TO_FAR, "eth/ip/udp", *HUNDRED, "--remote-program", program)
    port = report["setup"]["ports"][1]
    assert (port["card"]["firmware"], port["transceiver"]["vendor"]) == ("2.42.5000", "FAR OPTICS")
    timed = [row["jitter_ns"]["max"] for row in report["intervals"] if "jitter_ns" in row]
    assert max(timed) == report["jitter_ns"]["max"]


def test_send_takes_its_files_along(lab, far):
    pktsmith("build", "eth/ip/udp", "size=9000", "count=50", "-o", "frames.pcap")
    Path("words").write_text("hello")
    streams = ["frames.pcap", "eth/ip/udp", "payload=file:words", "size=100", "count=7"]
    done = lab.pktsmith("send", "-i", "ssh://far/rx0", "rate=5kpps", *streams, "--json", *WHATEVER_THE_RATE)
    arrived = lab.counters("tx0")
    assert (arrived["packets"], arrived["bytes"]) == (57, 50 * 9000 + 700)
    assert json.loads(done.stdout)["tx"]["frames"] == 57


def test_what_goes_wrong_there_is_named(lab, far):
    def complaint(*words, port="ssh://far/rx0", status=4):
        return lab.pktsmith("test", "--tx", "tx0", "--rx", port, *HUNDRED, *words, status=status).stderr

    def program(body):
        return "--remote-program", script("program", body)

    assert "far: nothing is not installed there" in complaint("--remote-program", "nothing")
    assert "version 0.0.1 (protocol 1) there" in complaint(
        *program("""echo '{"pktsmith":"0.0.1","protocol":1}'""")
    )
    script("bin/sudo", 'shift 2; SUDO_USER=user exec "$@"')
    drop = '[ "$SUDO_USER" ] || drop="setpriv --bounding-set=-all"'
    as_user = program(f'printf "a login script"; {drop}; exec $drop {PKTSMITH} "$@"')
    powerless = complaint(*as_user)
    assert "far: " in powerless and "--remote-sudo" in powerless
    complaint(*as_user, "--remote-sudo", status=0)
    refused = complaint(port="ssh://root@far:1/rx0")
    assert "Connection refused" in refused and "'ssh -p 1 root@far'" in refused
    assert "did you mean rx0" in complaint(port="ssh://far/rx1", status=2)


def test_ctrl_c_still_brings_the_far_counts(lab, far):
    test = Running(lab, *TO_FAR, *LONG)
    test.press_ctrl_c()
    report = test.report(3)
    assert report["rx"]["frames"] == report["tx"]["frames"] > 0


@pytest.mark.parametrize("ports", [TO_FAR, FROM_FAR], ids=["receiver", "sender"])
def test_a_killed_far_end_does_not_pass(lab, far, ports):
    test = Running(lab, *ports, *LONG, *traced_program())
    os.kill(int(Path("pid").read_text()), signal.SIGKILL)
    report = test.report(4)
    assert report["verdict"] == "inconclusive" and "the far end went away" in report["reasons"][0]


def test_frames_that_the_receiver_drops_itself_make_no_fail(lab, far):
    flood = ["eth/ip/udp", "size=9000", "rate=max", "start=300ms", "count=40000"]
    test = Running(
        lab, *TO_FAR, *BUSY_MACHINE, "eth/ip/udp", "count=1", *flood, "--settle", "100ms", *traced_program()
    )
    receiver = int(Path("pid").read_text())
    os.kill(receiver, signal.SIGSTOP)
    wait_for(lambda: lab.counters("tx0", "tx")["packets"] > 40000)
    os.kill(receiver, signal.SIGCONT)
    report = test.report(3)
    assert report["rx"]["tester_drops"] >= report["rx"]["lost"] > 0
    assert "not held against the link" in report["reasons"][0]


def test_a_receiver_that_stamps_frames_late_makes_no_fail(lab, far):
    limits = ["--synced-clocks", "--max-latency", "200ms", "--percentile", 100]
    words = [*BUSY_MACHINE, "rate=1kpps", "size=200", "--duration", "60s", *limits, *traced_program()]
    test = Running(lab, "--tx", "tx0", "--rx", "ssh://far/xdp:rx0", *words)
    receiver = int(Path("pid").read_text())
    os.kill(receiver, signal.SIGSTOP)
    sent = lab.counters("tx0", "tx")["packets"]
    wait_for(lambda: lab.counters("tx0", "tx")["packets"] > sent + 400)
    os.kill(receiver, signal.SIGCONT)
    test.press_ctrl_c()
    assert test.report(3)["latency_ns"]["max"] > 200e6


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def test_the_far_sender_stops_when_the_connection_goes(lab, far):
    test = Running(lab, *FROM_FAR, *LONG, *traced_program())
    test.process.kill()
    wait_for(lambda: has_ended(int(Path("pid").read_text())))
    assert 0 < far_frames(far) < 60000


@pytest.mark.slow
def test_the_far_sender_stops_when_the_test_falls_silent(lab, far):
    test = Running(lab, *FROM_FAR, *LONG)
    test.process.send_signal(signal.SIGSTOP)
    lab.run("sleep", 12)
    test.process.send_signal(signal.SIGCONT)
    assert test.report(3)["tx"]["frames"] < 11500
