"""pktsmith rfc6349, against pktsmith and iperf3 on another host of the lab."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from documents import Page, junit_cases, pdf_lines
from links import SWITCH, Namespace, add_far_machine, add_router, judged, script, start_iperf3
from support import PKTSMITH, ROOT, TIMEOUT_S, require

FAR = "198.19.0.2"
OWN, IPERF3 = ["--to", FAR, "--far", "ssh://far"], ["--to", FAR, "--iperf3"]
BRIEFLY = ["--duration", "200ms", "--warm-up", "100ms", "--window-steps", 0]
ONE = ["--connections", 1, "--directions", "forward"]


def far_host(lab, monkeypatch, port="rx0", near="tx0"):
    """Its `ssh` only enters the namespace, which is quicker than a login."""
    far = Namespace(lab, port)
    script(
        "bin/ssh",
        f'for last; do :; done; echo $$ > pid; exec nsenter -t {far.enter[2]} -n sh -c "exec $last"',
    )
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")
    return addressed(lab, far, port, near)


def addressed(lab, far, port="rx0", near="tx0"):
    for host, device, number in (lab, near, 1), (far, port, 2):
        host.sh(f"""ip link set {device} mtu 1500 up; ip address add 198.19.0.{number}/24 dev {device}
                    ip address add 2001:2::{number}/64 dev {device} nodad""")
    return far


def shape(host, device, mbit):
    host.sh(f"tc qdisc replace dev {device} root tbf rate {mbit}mbit burst 16k limit 1m")


def rfc6349(lab, *words, verdict="pass"):
    return judged(lab, *words, verdict=verdict, command="rfc6349")


def test_a_plan_over_ssh_gives_each_transfer_and_every_report(lab, monkeypatch):
    far = addressed(lab, add_far_machine(lab, monkeypatch))
    words = ["--to", "2001:2::2", "--far", "ssh://far", "--link-speed", "1M", "--window", "16kB", *BRIEFLY]
    lab.pktsmith(
        "rfc6349", *words, "--connections", 2, "--directions", "forward,both", "--save-plan", "t.plan"
    )
    files = ["--report", "t.html", "--report", "t.pdf", "--report", "t.xml", "--csv", "t.csv"]
    report = json.loads(lab.pktsmith("run", "t.plan", "--json", *files).stdout)
    names = [
        f"{way}, 2 connections, window 16,000"
        for way in ("forward", "forward of both ways", "reverse of both ways")
    ]
    assert [row["name"] for row in report["tcp"]] == names
    assert report["path_mtu"] == 1500 and report["bdp_bytes"] == report["rtt_ns"] // 8000
    assert {(row["mss"], row["ideal_bps"]) for row in report["tcp"]} == {(1428, 81 * 1428 * 8)}
    assert all(0 < row["window_bytes"] < 17000 for row in report["tcp"])
    counted = lab.counters("tx0", "tx")["bytes"] + lab.counters("tx0", "rx")["bytes"]
    assert 0 < sum(row["bytes"] for row in report["tcp"]) < counted
    assert ["Path MTU", "1500"] in Page("t.html").rows and "svg" in Page("t.html").tags
    assert "Throughput by window, forward" in pdf_lines("t.pdf")
    assert junit_cases("t.xml") == dict.fromkeys(
        ["rfc6349 verdict", *(f"tcp {name}" for name in names)], "pass"
    )
    assert Path("t.csv").read_text().count("\ntransfer,") == 3
    assert ":6349" not in far.sh("ss -ltn")


def test_small_buffers_are_named_and_the_advice_raises_the_rate(lab, monkeypatch):
    """Reno, as cubic leaves slow start when a busy machine holds up the delay line."""
    require(os.access("/dev/net/tun", os.W_OK), "tun devices")
    assert lab.start(sys.executable, ROOT / "tests/delay_line.py", 25).stdout.readline() == "ready\n"
    far_host(lab, monkeypatch, "far", "near")
    lab.sh("sysctl -w net.ipv4.tcp_wmem='4096 16384 16384'")
    lab.sh("sysctl -w net.ipv4.tcp_rmem='4096 16384 16384'")
    words = [*OWN, "--link-speed", "40M", "--connections", 1, "--window-steps", 0, "--congestion", "reno"]
    before = rfc6349(lab, *words, "--warm-up", "200ms", "--duration", "500ms", verdict="inconclusive")
    assert before["rtt_ns"] > 50e6
    assert [row["limited_by"] for row in before["tcp"]] == ["send_buffer", "receive_window"]
    doctor = lab.pktsmith("doctor", "-i", "tx0", "--rate", "40M", "--rtt", f"{before['rtt_ns']}ns").stdout
    assert len(before["advice"]["near"]) == 2 and before["advice"]["far"] == []
    for line in before["advice"]["near"]:
        assert line in doctor and line in before["reasons"][-1]
        lab.sh(line)
    after = rfc6349(
        lab, *words, "--warm-up", "300ms", "--duration", "800ms", "--max-transfer-time-ratio", 100
    )
    for old, new in zip(before["tcp"], after["tcp"], strict=True):
        assert new["bps"] > 2 * old["bps"]


def test_a_slow_link_fails_and_iperf3_gives_fewer_metrics(lab, monkeypatch):
    far = far_host(lab, monkeypatch)
    shape(lab, "tx0", 10)
    shape(far, "rx0", 10)
    start_iperf3(lab, far.enter)
    words = ["--link-speed", "100M", "--connections", 1, "--congestion", "reno", *BRIEFLY]
    report = rfc6349(lab, *IPERF3, *words, verdict="fail")
    forward, reverse = report["tcp"]
    assert (forward["limited_by"], forward["verdict"], report["path_mtu"]) == ("link", "fail", 1500)
    assert forward["transfer_time_ratio"] > 5 and forward["buffer_delay_percent"] > 100
    assert (
        0 < reverse["bps"] < 20e6 and reverse["efficiency_percent"] is reverse["buffer_delay_percent"] is None
    )
    assert "no efficiency and no buffer delay" in report["warnings"][-1]


def test_a_black_hole_is_measured_to_the_byte(lab, monkeypatch):
    """1499 bytes keep the search short, as few of its probes have to time out."""
    lab.sh(SWITCH)
    far_host(lab, monkeypatch, "far1")
    lab.sh("""nft add table bridge hole
              nft add chain bridge hole mtu '{ type filter hook forward priority 0; }'
              nft add rule bridge hole mtu ip daddr 198.19.0.1 ip length 1500 drop""")
    report = rfc6349(lab, *OWN, *ONE, *BRIEFLY, "--link-speed", "1M", verdict="fail")
    assert (report["path_mtu"], report["black_hole"], report["tcp"][0]["mss"]) == (1499, True, 1447)


def test_icmp_one_way_does_not_hide_a_black_hole_on_the_way_back(lab, monkeypatch):
    router = add_router(lab)
    far = far_host(lab, monkeypatch, "far1")
    router.sh("""ip route add 198.19.0.2 dev far0 mtu lock 1400
                 nft add table hole; nft add chain hole mtu '{ type filter hook forward priority 0; }'
                 nft add rule hole mtu iifname far0 ip length gt 1400 drop""")
    lab.sh(f"ip address flush tx0; ip address add 198.18.0.2/24 dev tx0; ip route add {FAR} via 198.18.0.1")
    far.sh("ip route add 198.18.0.2 via 198.19.0.1")
    report = rfc6349(lab, *OWN, *ONE, *BRIEFLY, "--link-speed", "1M", verdict="fail")
    assert (report["path_mtu"], report["black_hole"]) == (1400, True)


def started(lab, *words):
    process = lab.start(
        PKTSMITH, "rfc6349", *words, *ONE, "--link-speed", "10M", "--json-lines", "--interval", "20ms"
    )
    while not sum(row["bytes"] for row in json.loads(process.stdout.readline()).get("tcp", [])):
        pass
    return process


def ending(process, status):
    report = json.loads(process.stdout.readlines()[-1])
    assert process.wait(TIMEOUT_S) == status and report["verdict"] == "inconclusive"
    assert report["tcp"][0]["bytes"] > 0 and report["tcp"][0]["complete"] is False
    return report


def test_far_ends_that_refuse_are_busy_or_die(lab, monkeypatch):
    far = far_host(lab, monkeypatch)
    shape(lab, "tx0", 10)
    assert "Connection refused; start iperf3 -s" in lab.pktsmith("rfc6349", *IPERF3, status=4).stderr
    server = start_iperf3(lab, far.enter)
    assert (
        "cannot listen on TCP port 5201" in lab.pktsmith("rfc6349", *OWN, "--to-port", 5201, status=4).stderr
    )

    process = started(lab, *OWN)
    assert ":6349" not in far.sh("ss -ltn")
    process.send_signal(signal.SIGINT)
    assert ending(process, 3)["reasons"] == ["the test was stopped before its end"]

    process = started(lab, *OWN)
    os.kill(int(Path("pid").read_text()), signal.SIGKILL)
    assert "far: the far end went away" in ending(process, 4)["error"]["message"]

    server.kill()
    server.wait()
    server = start_iperf3(lab, far.enter)
    process = started(lab, *IPERF3)
    assert "is busy" in lab.pktsmith("rfc6349", *IPERF3, status=4).stderr
    server.terminate()
    assert "error" in ending(process, 4)


CALLERS = """
import socket, sys
silent, wrong, peer = (socket.create_connection(("127.0.0.1", 6349)) for _ in range(3))
wrong.sendall(b"x" * 36 + b"\\1")
peer.sendall(sys.argv[1].encode() + b"\\1")
print(flush=True)
print([len(each.recv(1)) for each in (silent, wrong, peer)])
"""


def test_the_far_end_serves_only_the_caller_with_its_cookie(lab):
    far = lab.start(PKTSMITH, "far-end", stdin=subprocess.PIPE)

    def ask(step, **members):
        print(json.dumps({"do": "tcp", "step": step, **members}), file=far.stdin, flush=True)
        return json.loads(far.stdout.readline())

    far.stdout.readline(), far.stdout.readline()
    assert "out of turn" in ask("snapshot")["error"]["message"]
    setup = {"address": "127.0.0.1", "port": 6349, "dscp": 0, "window": 0, "mss": 1000, "probe": True}
    callers = lab.start(sys.executable, "-c", CALLERS, ask("listen", connections=[0, 1], **setup)["cookie"])
    callers.stdout.readline()
    assert "error" not in ask("start")
    assert callers.stdout.readline() == "[0, 0, 1]\n"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--iperf3 --far ssh://far", "keep one"),
        ("--far far", "is not a host"),
        ("--far ssh://far/eth1", "is not a host"),
        ("--iperf3 --connections 1,0", "from 1 to 128"),
        ("--iperf3 --window 10", "from 4,096"),
        ("--iperf3 --directions up", "use forward, reverse or both"),
        ("--iperf3 --max-transfer-time-ratio 0.9", "no link does better"),
    ],
)
def test_bad_input_is_refused(lab, words, complaint):
    for saving in [], ["--save-plan", "t.plan"]:
        done = lab.pktsmith("rfc6349", "--to", "127.0.0.1", *words.split(), *saving, status=2)
        assert complaint in done.stderr and not Path("t.plan").exists()


def test_a_plan_may_leave_the_far_end_for_its_run_to_name(lab):
    lab.pktsmith("rfc6349", "--connections", 2, "--save-plan", "t.plan")
    assert "add --far ssh://HOST" in lab.pktsmith("run", "t.plan", "--to", "127.0.0.1", status=2).stderr
