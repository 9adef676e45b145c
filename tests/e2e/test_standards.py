"""rfc2544 and y1564 on real ports. The searches have unit tests, and their accuracy a benchmark."""

import csv
import json
from pathlib import Path

import pytest
from links import BUSY_MACHINE, PORTS, SWITCH, Running, fault, judged, shaper
from support import require_tool

QUICK = [*PORTS, *BUSY_MACHINE, "--trial", "20ms", "--settle", "40ms"]


@pytest.fixture
def switch(lab):
    require_tool("nft")
    lab.sh(SWITCH)
    return lab


def test_rfc2544_on_a_link_that_carries_line_rate(lab):
    words = [
        "--tx",
        "tx0",
        "--rx",
        "rx0",
        *BUSY_MACHINE,
        "--trial",
        "20ms",
        "--settle",
        "5ms",
        "--link-speed",
        "10M",
    ]
    files = ["--report", "lab.html", "--csv", "lab.csv"]
    report = judged(lab, *words, "--frames", "64,jumbo", "--repeats", 2, *files, command="rfc2544")
    rows = report["throughput"]
    assert [(row["frame_size"], round(row["theoretical_pps"])) for row in rows] == [(64, 14881), (9018, 138)]
    for row in rows:  # a busy machine decides how near it comes
        assert row["limited_by"] == (
            "line_rate" if row["pps"] >= 0.999 * row["theoretical_pps"] else "tester"
        )
    assert [row["trials"] for row in report["latency"]] == [2, 2]
    assert all(row["lost"] == 0 for row in report["frame_loss"]) and report["back_to_back"] == []
    assert "shortened to 20.0 ms" in report["departures"][0] and report["departures"][0] in report["warnings"]
    assert Path("lab.html").read_text().count("<svg") == 3
    with open("lab.csv") as file:
        assert [row["frame_size"] for row in csv.DictReader(file) if row["scope"] == "throughput"] == [
            "64",
            "9018",
        ]


def test_rfc2544_fails_a_link_that_loses_at_every_rate(switch):
    switch.sh(fault("meta length > 1000 drop"))
    words = [*QUICK, "--tests", "throughput", "--frames", "512,1518", "--rate", "8kpps"]
    report = judged(switch, *words, command="rfc2544", verdict="fail")
    assert [(row["pps"] > 0, row["limited_by"]) for row in report["throughput"]] == [
        (True, "rate_option"),
        (False, "link"),
    ]


def test_rfc2544_does_not_blame_the_link_for_the_tester(lab):
    words = ["--tx", "tx0", "--rx", "rx0", "--link-speed", "40G", "--trial", "20ms", "--settle", "5ms"]
    quick = ["--frames", 64, "--tests", "throughput", "--resolution", "50%"]
    report = judged(lab, *words, *quick, command="rfc2544", verdict="inconclusive")
    assert report["throughput"][0]["limited_by"] == "tester"


def test_rfc2544_says_how_long_it_takes_and_stops_on_ctrl_c(lab):
    words = ["--tx", "tx0", "--rx", "rx0", "--rate", "1kpps", "--settle", "10ms"]
    test = Running(lab, *words, command="rfc2544")
    test.press_ctrl_c()
    report = test.report(3)
    assert report["throughput"] == [] and report["reasons"] == ["the test was stopped before its end"]
    assert test.first_line["expected_s"] > 8 * 20 * 120


@pytest.mark.slow
def test_rfc2544_finds_a_shapers_rate_and_queue(switch):
    switch.sh(shaper(50, 100_000))
    words = [*PORTS, "--trial", "2s", "--settle", "50ms", "--frames", 1024, "--rate", "200M", "--repeats", 1]
    report = judged(switch, *words, "--tests", "back-to-back", "--burst-limit", "200ms", command="rfc2544")
    assert report["throughput"][0]["limited_by"] == "link"
    assert report["throughput"][0]["pps"] * 1020 * 8 == pytest.approx(50e6, rel=0.02)
    burst = report["back_to_back"][0]
    assert burst["corrected_buffer_ns"] / 1e9 * burst["pps"] * 1020 == pytest.approx(116_384, rel=0.1)


def steps(service):
    return {step["step"]: step["verdict"] for step in service["steps"]}


def test_y1564_steps_and_tests_the_services_together(switch):
    switch.sh(fault("ip dscp 10 drop"))
    services = [
        "eth/ip/udp",
        "name=voice",
        "cir=8.192M",
        "eth/ip/udp",
        "name=bulk",
        "ip.dsfield.dscp=10",
        "rate=2kpps",
    ]
    words = [*QUICK, "--duration", "50ms", "--tests", "cir,performance", "--report", "service.html"]
    report = judged(switch, *services, *words, command="y1564", verdict="fail")
    voice, bulk = report["services"]
    assert (voice["verdict"], bulk["verdict"], bulk["cir_bps"], voice["frame_size"]) == (
        "pass",
        "fail",
        8192000,
        512,
    )
    assert [round(step["asked_bps"] / 4096) for step in voice["steps"]] == [500, 1000, 1500, 2000, 2000]
    assert list(steps(voice)) == ["cir-25", "cir-50", "cir-75", "cir-100", "performance"]
    assert steps(bulk)["performance"] == "fail" and [s["name"] for s in report["streams"]] == [
        "voice",
        "bulk",
    ]
    assert "no conformance is claimed" in Path("service.html").read_text()


@pytest.mark.slow
def test_y1564_tells_a_policed_service_from_an_open_one(switch):
    words = [*PORTS, "cir=20M", "eir=20M", "--trial", "1s", "--settle", "100ms", "--tests", "eir,policing"]
    report = judged(switch, *words, command="y1564", verdict="fail")
    assert steps(report["services"][0]) == {"eir": "pass", "policing": "fail"}
    switch.sh(shaper(39.5, 16_000))
    judged(switch, *words, command="y1564")


@pytest.mark.parametrize(
    "words, message",
    [
        (["rfc2544", "size=100"], "leave size= out"),
        (["rfc2544", "--tests", "cir"], "choose from throughput"),
        (["rfc2544", "--frames", "60"], "the FCS counts here"),
        (["rfc2544", "eth/ipv6/udp", "--frames", "64"], "frames of 64 bytes"),
        (["y1564"], "add one such as cir=100M"),
        (["y1564", "cir=1G", "--link-speed", "1G"], "take 103.9% of the link"),
        (["y1564", "cir=1M", "--tests", "eir"], "nothing to run"),
    ],
)
def test_bad_input_is_refused(lab, words, message):
    done = lab.pktsmith(*words, "--tx", "tx0", "--rx", "rx0", "--json", status=2)
    assert message in json.loads(done.stdout)["error"]["message"]
