"""pktsmith stamp, against a reflector on another host of the lab."""

import json
from pathlib import Path

import pytest
from documents import Page, junit_cases, pdf_lines
from links import Namespace, Running, judged
from stamp_reflector import start_reflector
from support import PKTSMITH, require_tool, tshark

FAR, FAR6 = "198.19.0.2", "2001:2::2"
TWENTY = ["--count", 20, "--rate", "500pps"]
LOSSY = [*TWENTY, "--settle", "400ms"]


@pytest.fixture
def reflector(lab):
    far = Namespace(lab, "rx0")
    lab.sh("ip address add 198.19.0.1/24 dev tx0; ip address add 2001:2::1/64 dev tx0 nodad")
    far.sh(f"ip address add {FAR}/24 dev rx0; ip address add {FAR6}/64 dev rx0 nodad")
    return lambda address=FAR, **settings: start_reflector(lab, address, far.enter, **settings)


def stamp(lab, *words, to=FAR, verdict="pass"):
    return judged(lab, "--to", to, *words, verdict=verdict, command="stamp")


def test_tshark_reads_the_requests_and_agrees_on_the_reflectors_time(lab, reflector):
    require_tool("tcpdump")
    reflector(hold_ms=2)
    capture = lab.start(
        "tcpdump", "-Z", "root", "--immediate-mode", "-i", "tx0", "-c", 40, "-w", "s.pcap", "udp"
    )
    capture.stderr.readline()
    report = stamp(lab, *TWENTY, "--length", 100, "--dscp", 46)
    capture.wait(10)
    fields = ["udp.dstport", "frame.len", "ip.ttl", "ip.dsfield.dscp", "twamp.test.seq_number", "udp.payload"]
    rows = tshark("s.pcap", *fields, "frame.time_epoch", options=["-d", "udp.port==862,twamp.test"])
    requests = [row for row in rows if row[0] == "862"]
    assert [row[1:5] for row in requests] == [["142", "255", "46", str(n)] for n in range(20)]
    for *_, payload, captured in requests:
        assert abs(int(payload[8:24], 16) / 2**32 - 2208988800 - float(captured)) < 1
        assert payload[24:] == "2001" + "00" * 30 + "80010034" + "00" * 52
    assert (report["tx"]["bytes"], report["rx"]["frames"], report["rx"]["lost"]) == (20 * 142, 20, 0)
    held_ns = [
        (int(row[5][8:24], 16) - int(row[5][32:48], 16)) * 1e9 / 2**32 for row in rows if row[0] != "862"
    ]
    assert report["reflector"]["time_ns"]["max"] == pytest.approx(max(held_ns), abs=2)


@pytest.mark.parametrize("settings", [{"size": 38}, {"ptp": True, "address": FAR6}], ids=["short", "ptp"])
def test_the_reflectors_own_time_is_taken_off(lab, reflector, settings):
    reflector(hold_ms=100, **settings)
    report = stamp(lab, "--count", 3, "--rate", "8pps", to=settings.get("address", FAR))
    assert 0 < report["latency_ns"]["min"] < 50e6 and report["reflector"]["time_ns"]["min"] >= 100e6


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"stateful": True, "deaf": [0, 5, 19], "mute": [7, 18]}, (5, 3, 2, True)),
        ({"stateful": True, "mute": [3, 4]}, (2, 0, 2, True)),
        ({"deaf": [3], "mute": [4]}, (2, None, None, False)),
    ],
    ids=["both ways", "only back", "stateless"],
)
def test_loss_has_a_direction_only_if_the_reflector_counts(lab, reflector, settings, expected):
    reflector(**settings)
    report = stamp(lab, *LOSSY, verdict="fail")
    rx = report["rx"]
    assert (rx["lost"], rx["lost_forward"], rx["lost_reverse"], report["reflector"]["stateful"]) == expected
    assert report["intervals"][-1]["elapsed_s"] == report["duration_s"]


def test_limits_are_those_of_test(lab, reflector):
    reflector(twice=[2], late=[6], deaf=[9])
    reasons = " ".join(
        stamp(lab, *LOSSY, "--max-latency", "10us", "--percentile", 100, verdict="fail")["reasons"]
    )
    assert all(words in reasons for words in ("1 lost of 20", "1 duplicated", "1 reordered", "latency is"))
    stamp(lab, *LOSSY, "--max-loss", "5%", "--max-duplicated", 1, "--max-reordered", 1)


def test_a_reflector_with_false_times_cannot_fail_the_link(lab, reflector):
    reflector(hold_ms=1, claim_ms=60000)
    report = stamp(lab, *TWENTY, "--max-latency", "500us", verdict="inconclusive")
    assert report["reflector"]["untimed_replies"] == 20 and report["latency_ns"]["min"] > 1e6


def test_far_ends_that_are_no_reflector(lab, reflector):
    reflector(port=1, deaf=list(range(20)))
    reflector(port=2, size=37)
    assert "none of 20" in stamp(lab, *LOSSY, "--to-port", 1, verdict="inconclusive")["reasons"][0]
    for port, words in (2, "not as a STAMP"), (3, "port 3: Connection refused; start the reflector"):
        assert words in lab.pktsmith("stamp", "--to", FAR, *LOSSY, "--to-port", port, status=4).stderr
    assert "Network is unreachable" in lab.pktsmith("stamp", "--to", "198.18.9.9", status=4).stderr
    assert "lower --length" in lab.pktsmith("stamp", "--to", FAR, "--length", 9000, status=4).stderr


def test_figures_are_kept_after_a_stop_and_when_the_reflector_dies(lab, reflector):
    process = reflector()
    words = ["--to", FAR, "--rate", "100pps", "--duration", "60s"]
    stopped, broken = Running(lab, *words, command="stamp"), Running(lab, *words, command="stamp")
    stopped.press_ctrl_c()
    assert stopped.report(3)["rx"]["frames"] > 0
    process.kill()
    report = broken.report(4)
    assert report["rx"]["frames"] > 0 and report["verdict"] == "inconclusive"
    assert "Connection refused" in report["error"]["message"]


def test_a_plan_runs_without_privilege_and_gives_every_report(lab, reflector):
    reflector()
    lab.pktsmith("stamp", "--to", FAR, *TWENTY, "--customer", "Acme", "--save-plan", "s.plan")
    files = ["--report", "s.html", "--report", "s.pdf", "--report", "s.xml", "--csv", "s.csv"]
    bare = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", PKTSMITH]
    report = json.loads(lab.run(*bare, "run", "s.plan", "--count", 10, "--json", *files).stdout)
    assert report["rx"]["frames"] == 10 == sum(each["rx"]["frames"] for each in report["intervals"])
    assert ["Far end", f"{FAR} port 862"] in Page("s.html").rows
    assert "Customer Acme" in pdf_lines("s.pdf")
    assert junit_cases("s.xml") == {"stamp verdict": "pass", "stream stamp, forward": "pass"}
    assert "stream,stamp," in Path("s.csv").read_text()


def test_bad_input_is_refused(lab):
    for words, complaint in [
        ("", "add --to ADDRESS"),
        ("--to 224.0.0.1", "not one host"),
        ("--to 127.0.0.1 --to-port 65536", "1 to 65535"),
        ("--to 127.0.0.1:862", "the port with --to-port"),
        ("--to 127.0.0.1 --from ::1", "two of one kind"),
        ("--to 127.0.0.1 --length 46", "44, or 48"),
        ("--to 127.0.0.1 --rate 1G", "at most 100M"),
        ("--to 127.0.0.1 --rate 1%", "at most 100M"),
        ("--to 127.0.0.1 --count 0", "1 or more"),
        ("--to 127.0.0.1 --from 198.18.0.9", "an address that this host has"),
        ("--to 127.0.0.1 --tx eth1", "no option --tx"),
        ("127.0.0.1", "name the far end with --to"),
    ]:
        assert complaint in lab.pktsmith("stamp", *words.split(), status=2).stderr


def test_a_plan_is_checked_before_it_is_saved_but_its_names_are_not_looked_up(lab):
    for words in "--length 46", "--rate 1G", "--dscp 64", "--to 224.0.0.1":
        lab.pktsmith("stamp", *words.split(), "--save-plan", "s.plan", status=2)
    assert not Path("s.plan").exists()
    lab.pktsmith("stamp", "--to", "router.invalid", "--save-plan", "s.plan")
