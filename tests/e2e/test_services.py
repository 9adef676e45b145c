"""y1564's bursts and control protocols, against the kernel's token bucket and bridge."""

import pytest
from documents import Page, junit_cases
from links import PORTS, SWITCH, add_far_machine, fault, judged
from support import require_tool, tshark

QUICK = ["--settle", "100ms", "--rate-tolerance", "6%"]


@pytest.fixture
def switch(lab):
    require_tool("nft")
    lab.sh(SWITCH)
    return lab


def police(lab, frames, pps=500):
    """500 frames of 512 bytes a second are 2.048 Mbit/s."""
    lab.sh("nft flush ruleset" + fault(f"limit rate over {pps}/second burst {frames} packets drop"))


def service(lab, *words, verdict="pass"):
    report = judged(lab, *QUICK, *words, command="y1564", verdict=verdict)
    return report, {step["step"]: step for step in report["services"][0]["steps"]}


def test_the_committed_burst_must_come_whole(switch):
    words = [*PORTS, "cir=2.048M", "cbs=25600", "--tests", "burst"]
    police(switch, 50)
    _, steps = service(switch, *words)
    assert steps["cbs"]["lost"] == 0 and 0.88 * 25600 <= steps["cbs"]["bucket_bytes"] <= 25600
    police(switch, 40)
    report, steps = service(switch, *words, verdict="fail")
    assert steps["cbs"]["verdict"] == "fail" and "the committed burst is 25,600" in report["reasons"][-1]


def test_a_burst_makes_up_for_the_buckets_refilling(switch):
    """At twice CIR, a burst of just CBS would pass a bucket of half the size."""
    switch.sh(fault("numgen inc mod 7 == 3 drop"))
    words = [*PORTS, "cir=2.048M", "cbs=25600", "--tests", "burst", "--link-speed", "4.256M"]
    assert service(switch, *words, verdict="fail")[1]["cbs"]["sent"] == 98


def test_the_excess_burst_may_be_cut(switch):
    police(switch, 30)
    report, steps = service(
        switch, *PORTS, "cir=1.024M", "eir=1.024M", "cbs=10240", "ebs=10240", "--tests=burst"
    )
    assert steps["ebs"]["lost"] > 0 and "smaller than ebs=" in "".join(report["warnings"])


def test_an_honest_bucket_passes_a_short_policing_step(switch):
    words = [*PORTS, "--tests", "policing", "--policing-margin", "6%", "--catch-up", "100%"]
    police(switch, 6, pps=100)
    step = service(switch, *words, "--trial", "100ms", "cir=409.6k", "cbs=3072")[1]["policing"]
    assert step["lost"] > 0 and step["allowed_bps"] > 409.6e3 * 1.1
    step = service(switch, *words, "--trial", "400ms", "cir=409.6k")[1]["policing"]
    assert step["sustained_bps"] < step["allowed_bps"]
    police(switch, 6, pps=120)
    service(switch, *words, "--trial", "400ms", "cir=409.6k", "cbs=1024", verdict="fail")


def crossing(report, direction="forward"):
    rows = report["services"][0]["control_protocols"]
    assert {row["outcome"] for row in rows} == {"crosses", "blocked"}
    return {row["protocol"] for row in rows if row["outcome"] == "crosses" and row["direction"] == direction}


# Linux stops the rest of 01:80:c2:00:00:0x, and passes BPDUs while it runs no spanning tree itself.
BRIDGED = {"stp", "pvst", "cdp", "mmrp", "mvrp"}


def test_control_protocols_across_a_bridge(switch):
    switch.sh("ip link set switch type bridge group_fwd_mask 0x4000")
    limits = [
        "--must-cross",
        "LLDP,lacp",
        "--must-not-cross",
        "stp",
        "--report",
        "r.xml",
        "--report",
        "r.html",
    ]
    report, _ = service(switch, *PORTS, "cir=1M", "--tests", "control", *limits, verdict="fail")
    assert crossing(report) == BRIDGED | {"lldp", "ptp-peer-delay"}
    cases = {
        name.split()[2]: case for name, case in junit_cases("r.xml").items() if name.startswith("control")
    }
    assert cases == {"stp:": "failure", "lacp:": "failure", "lldp:": "pass"}
    assert ["lacp", "01:80:c2:00:00:02", "3", "0", "blocked", "fail"] in Page("r.html").rows


def test_a_port_that_bpdu_guard_shuts_is_not_read_as_blocking(switch):
    switch.sh(f"""{fault("accept")}
        nft flush chain netdev faults rx0
        nft add set netdev faults shut '{{ type ether_addr; flags dynamic; }}'
        nft add rule netdev faults rx0 'ether daddr 01:80:c2:00:00:00 add @shut {{ ether saddr }}'
        nft add rule netdev faults rx0 'ether saddr @shut drop'""")
    report, _ = service(switch, *PORTS, "cir=1M", "--tests", "control", verdict="fail")
    assert "BPDU guard" in report["reasons"][0] and "control_protocols" not in report["services"][0]


def test_tshark_knows_each_message_from_a_far_machine(lab, monkeypatch):
    require_tool("tcpdump")
    add_far_machine(lab, monkeypatch)
    dump = lab.start("tcpdump", "-i", "tx0", "-Z", "root", "-U", "-c", 39, "-w", "c.pcap", "ether[0] = 1")
    assert "listening" in dump.stderr.readline()
    words = [
        "--tx",
        "ssh://far/rx0",
        "--rx",
        "tx0",
        "cir=1M",
        "cbs=10k",
        "--tests",
        "burst",
        "--must-cross",
        "all",
    ]
    assert service(lab, *words)[1]["cbs"]["sent"] == 19
    dump.wait(10)
    rows = tshark("c.pcap", "frame.protocols", "_ws.malformed")
    known = "stp stp stp lacp oampdu ossp eapol elmi lldp ptp mrp-mmrp mrp-mvrp cdp".split()
    assert [(row[0].removesuffix(":data").split(":")[-1], row[1]) for row in rows[::3]] == [
        (name, "") for name in known
    ]


@pytest.mark.parametrize(
    "words, message",
    [
        ("ebs=10k cbs=10k", "no eir="),
        ("cbs=64", "holds no frame of 512"),
        ("cbs=1G", "over a minute"),
        ("--tests burst", "give them cbs="),
        ("--must-cross stp,ospf", "'ospf' is not a control protocol"),
        ("--must-cross stp --must-not-cross lacp,stp", "stp is in both"),
    ],
)
def test_bad_input_is_refused(lab, words, message):
    done = lab.pktsmith("y1564", "--tx", "tx0", "--rx", "rx0", "cir=1M", *words.split(), status=2)
    assert message in done.stderr
