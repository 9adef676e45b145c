"""What could be read in two ways, or lost without a word, is refused or shows in the exit status."""

import json
from pathlib import Path

import pytest
from links import script
from support import PKTSMITH, pktsmith, run

PLAN = "[plan]\nversion = {}\ninterface = file:out.pcap\n[stream a]\nsource = eth\ncount = 3\nrate = 6720\n"


@pytest.mark.parametrize("words", ["rate=10000", "data-rate=999999", "--rate 40", "--link-speed 40"])
def test_a_small_bare_rate_is_refused(words):
    done = pktsmith("send", "-i", "file:out.pcap", "eth/ip/udp", "count=3", *words.split(), status=2)
    assert "has no unit" in done.stderr


def test_a_bare_rate_keeps_its_meaning_in_a_version_1_plan():
    Path("1.plan").write_text(PLAN.format(1))
    assert json.loads(pktsmith("run", "1.plan", "--json").stdout)["tx"]["pps"] == 10
    pktsmith("run", "1.plan", "--save-plan", "saved.plan")
    assert json.loads(pktsmith("run", "saved.plan", "--json").stdout)["tx"]["pps"] == 10
    Path("2.plan").write_text(PLAN.format(2))
    assert "2.plan:7" in pktsmith("run", "2.plan", status=2).stderr


def test_an_option_with_two_values_is_refused(lab):
    done = lab.pktsmith("test", "--tx", "tx0", "--rx", "p2", "--rx", "rx0", status=2)
    assert "--rx is given twice, as 'p2' and as 'rx0'" in done.stderr


def test_a_plan_cannot_choose_what_runs_on_the_far_host(lab, monkeypatch):
    ssh = script("bin/ssh", 'echo "$@" > asked; exit 255')
    monkeypatch.setenv("PATH", f"{ssh.parent}:/usr/bin:/bin")
    plan = "[plan]\nversion = 1\ninterface = ssh://far/eth0\nremote-program = {}\n"
    plan += "[stream a]\nsource = eth\ncount = 1\n"
    Path("a.plan").write_text(plan.format("/sbin/reboot"))
    assert "must be a file named pktsmith" in lab.pktsmith("run", "a.plan", status=2).stderr
    assert not Path("asked").exists()
    lab.pktsmith("run", "a.plan", "--remote-program", "/opt/wrapper", status=4)
    assert "/opt/wrapper" in Path("asked").read_text()
    Path("a.plan").write_text(plan.format("/opt/bin/pktsmith"))
    lab.pktsmith("run", "a.plan", status=4)
    assert "/opt/bin/pktsmith" in Path("asked").read_text()


@pytest.mark.parametrize(
    "words", ["build eth -o -", "send -i file:- eth count=1", "send -i file:out.pcap eth count=1 --json"]
)
def test_results_for_a_closed_stdout_are_an_error(words):
    assert run("sh", "-c", f'exec "$0" {words} >&-', PKTSMITH, status=4).stderr


def test_an_analysis_that_left_out_a_file_is_inconclusive():
    pktsmith("build", "eth/ip/udp", "count=5", "rate=1kpps", "-o", "a.pcap")
    Path("b.pcap").write_text("not a capture")
    assert "left out 1 of 2 files" in pktsmith("analyze", "--join", "a.pcap", "b.pcap", status=3).stderr
