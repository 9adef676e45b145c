"""A pass means that each frame arrived once, in its flow's order, as it was sent."""

import json

import pytest
from links import (
    BUSY_MACHINE,
    PORTS,
    add_access_port,
    add_far_machine,
    add_middlebox,
    add_router,
    bridge,
    judged,
    wire,
)
from receiving import Listener, send
from support import pktsmith

LOAD = ["rate=2kpps", "count=200", "--settle", "1s", *BUSY_MACHINE]
FAULTS = ("lost", "corrupted", "altered", "duplicated", "reordered")


def faults(report):
    return {key: report["rx"][key] for key in FAULTS if report["rx"][key]}


def changes(report):
    keys = ("field", "sent", "received", "frames", "allowed")
    return [tuple(change[key] for key in keys) for change in report["streams"][0]["changes"]]


PAYLOAD_FAULTS = {
    "ones": ("frame[50:1450] = b'\\xff' * 1400", "payload=fill:0"),
    "cut": ("del frame[100:1100]; mend(frame)", "payload=fill:0"),
    "swapped": ("frame[60:64] = frame[62:64] + frame[60:62]", "udp.srcport=7"),
    "no-checksum": ("frame[700] ^= 1", "udp.checksum=0"),
    "mended": ("frame[700] ^= 1; mend(frame)", "udp.srcport=7"),
}


@pytest.mark.parametrize("source", ["built", "replayed"])
@pytest.mark.parametrize("name", PAYLOAD_FAULTS)
def test_a_changed_payload_fails_whatever_the_checksums_say(lab, name, source):
    code, setting = PAYLOAD_FAULTS[name]
    stream = ["eth/ip/udp", "size=1500", setting, "ip.id=0+1"]
    if source == "replayed":
        pktsmith(
            "build", *stream, "count=200", *(["payload=inc"] if name == "swapped" else []), "-o", "in.pcap"
        )
        stream = ["in.pcap"]
    add_middlebox(lab, f"if n % 10 == 0: {code}")
    assert faults(judged(lab, *PORTS, *stream, *LOAD, verdict="fail")) == {"corrupted": 20}


@pytest.mark.parametrize("source", ["eth/ip/udp", "in.pcap"])
def test_the_payload_is_compared_across_ssh(lab, monkeypatch, source):
    pktsmith("build", "eth/ip/udp", "size=100..299", "payload=random", "count=200", "-o", "in.pcap")
    add_far_machine(lab, monkeypatch)
    lab.sh(wire("near0", "near1"))
    add_middlebox(lab, "if n % 10 == 0: frame[45] ^= 1; mend(frame)", "near1", "tx0")
    report = judged(lab, "--tx", "near0", "--rx", "ssh://far/rx0", source, "size=200", *LOAD, verdict="fail")
    assert faults(report) == {"corrupted": 20}


@pytest.mark.parametrize(
    ("stream", "code", "kind"),
    [
        ("eth/ipv6/udp size=200", "frame[20] ^= 0x40", "altered"),
        ("eth/ipv6/udp size=200", "frame[19] ^= 0x02", "corrupted"),
        ("eth/ip/udp", "frame[11] ^= 0x01", "altered"),
    ],
    ids=["next-header", "length", "mac"],
)
def test_a_flipped_header_bit_in_one_frame_of_ten_fails(lab, stream, code, kind):
    add_middlebox(lab, f"if n % 10 == 5: {code}")
    assert faults(judged(lab, *PORTS, *stream.split(), *LOAD, verdict="fail")) == {kind: 20}


HEADER_FAULTS = {
    "vlan": (
        "eth/vlan/ip/udp vlan.id=100",
        "frame[15] = 200",
        ("vlan.id", "100", "200"),
        "expect.vlan.id=200",
    ),
    "stripped": (
        "eth/vlan/ip/udp vlan.id=100",
        "del frame[12:16]",
        ("vlan.id", "100", "none"),
        "expect.vlan=none",
    ),
    "added": ("eth/ip/udp", "frame[12:12] = b'\\x81\\0\\0\\7'", ("vlan.id", "none", "7"), "expect.vlan.id=7"),
    "dscp": (
        "eth/ip/udp ip.dsfield.dscp=46",
        "frame[15] = 0; mend(frame)",
        ("ip.dsfield.dscp", "46", "0"),
        "expect.ip.dsfield.dscp=0",
    ),
    "vni": (
        "eth/ip/udp/vxlan/eth/ip/udp vxlan.vni=5 size=200",
        "frame[48] = 6; mend(frame)",
        ("vxlan.vni", "5", "6"),
        "expect.vxlan.vni=6",
    ),
}


@pytest.mark.parametrize("name", HEADER_FAULTS)
def test_a_changed_header_fails_and_the_setting_that_it_prints_passes(lab, name):
    stream, code, change, declaration = HEADER_FAULTS[name]
    add_middlebox(lab, code)
    report = judged(lab, *PORTS, *stream.split(), *LOAD, verdict="fail")
    assert faults(report) == {"altered": 200} and changes(report) == [(*change, 200, False)]
    assert report["reasons"][1].endswith(f"set {declaration}")
    for setting in (declaration, "expect.headers=any"):
        assert changes(judged(lab, *PORTS, *stream.split(), setting, *LOAD)) == [(*change, 200, True)]


@pytest.mark.parametrize("hop_limit", [0, 63])
def test_a_lower_hop_limit_in_a_few_frames_is_no_router(lab, hop_limit):
    add_middlebox(lab, f"if n % 10 == 5: frame[21] = {hop_limit}")
    assert faults(judged(lab, *PORTS, "eth/ipv6/udp", *LOAD, verdict="fail")) == {"altered": 20}


@pytest.mark.parametrize("offset", [5, 29, 37], ids=["mac", "address", "port"])
def test_damage_behind_a_router_is_no_nat(lab, offset):
    add_middlebox(lab, f"frame[22] -= 1; frame[{offset}] ^= n % 10 == 5; mend(frame)")
    assert faults(judged(lab, *PORTS, "eth/ip/udp", *LOAD, verdict="fail")) == {"altered": 20}


def test_a_frame_that_is_cut_to_another_step_of_a_ramp_fails(lab):
    add_middlebox(lab, "del frame[182:-18]; mend(frame)")
    report = judged(lab, *PORTS, "eth/ip/udp", "size=200,1100", "step-time=20ms", *LOAD, verdict="fail")
    assert "frames were cut short" in report["reasons"][0]


@pytest.mark.parametrize(
    ("near", "far", "stream"),
    [
        ("tx0", "access", "eth/vlan/ip/udp vlan.id=5 expect.vlan=none"),
        ("access", "tx0", "eth/ip/udp expect.vlan.id=5"),
    ],
)
def test_both_ways_between_a_trunk_and_an_access_port(lab, near, far, stream):
    lab.sh(wire("edge", "access"))
    add_access_port(lab, "rx0", "untagged", vlan=5)
    lab.sh(bridge("edge-br", "untagged", "edge"))
    report = judged(lab, "--tx", near, "--rx", far, *stream.split(), "size=200", "--bidirectional", *LOAD)
    assert report["rx"]["frames"] == 400


def test_an_ipv4_stream_is_not_sent_to_an_ipv6_address(lab):
    words = ["--tx", "tx0", "--rx", "rx0", "--gateway", "2001:2::1", "--rx-address", "2001:2:0:1::2"]
    assert "give a stream such as eth/ipv6/udp" in lab.pktsmith("test", *words, status=2).stderr


def test_an_expected_change_that_does_not_happen_fails(lab):
    add_middlebox(lab, "pass")
    report = judged(
        lab, *PORTS, "eth/vlan/ip/udp", "vlan.id=100", "expect.vlan.id=200", *LOAD, verdict="fail"
    )
    assert faults(report) == {"altered": 200}


@pytest.mark.parametrize("code", ["frame[15] = 0x28", "frame[15] |= 3"], ids=["unset-dscp", "congestion"])
def test_marks_that_are_a_paths_right_pass_and_are_listed(lab, code):
    add_middlebox(lab, f"{code}; mend(frame)")
    ((*_, frames, allowed),) = changes(judged(lab, *PORTS, *LOAD))
    assert (frames, allowed) == (200, True)


def test_voice_on_the_data_vlan_fails_y1564(lab):
    add_middlebox(lab, "frame[15] = 20")
    services = (
        "eth/vlan/ip/udp name=voice vlan.id=10 cir=1M eth/vlan/ip/udp name=data vlan.id=20 cir=1M".split()
    )
    options = ["--tests", "performance", "--duration", "300ms", *BUSY_MACHINE]
    report = judged(lab, *PORTS, *services, *options, command="y1564", verdict="fail")
    assert [service["verdict"] for service in report["services"]] == ["fail", "pass"]


def test_y1564_does_not_take_damage_for_policing(lab):
    add_middlebox(lab, "if n % 5 == 0: frame[100] ^= 1")
    options = ["--tests", "policing", "--trial", "500ms", *BUSY_MACHINE]
    report = judged(lab, *PORTS, "eth/ip/udp", "cir=2M", *options, command="y1564", verdict="fail")
    assert "corrupted" in report["reasons"][0]


def test_a_loop_fails_unless_copies_are_allowed(lab):
    add_middlebox(lab, "out *= 2")
    assert faults(judged(lab, *PORTS, *LOAD, verdict="fail")) == {"duplicated": 200}
    judged(lab, *PORTS, *LOAD, "--max-duplicated", "100%")
    receiver = Listener(lab, "recv", "-i", "far1", "--expect", 200)
    send(lab, "eth/ip/udp", "sign=yes", "rate=2kpps", "count=200")
    assert "duplicated" in receiver.report(status=1)["reasons"][0]


@pytest.mark.parametrize(("flows", "verdict", "found"), [(1, "fail", {"reordered": 100}), (2, "pass", {})])
def test_order_is_judged_within_a_flow(lab, flows, verdict, found):
    add_middlebox(lab, "if n % 2: out.append(held)\nelse: held, out = frame, []")
    report = judged(lab, *PORTS, "eth/ip/udp", f"udp.srcport=1..{flows}", "ip.id=0+1", *LOAD, verdict=verdict)
    assert faults(report) == found


def test_a_router_with_nat_passes_and_its_changes_are_listed(lab):
    add_router(lab).sh("""
        nft add table nat; nft add chain nat out '{ type nat hook postrouting priority 100; }'
        nft add rule nat out masquerade random""")
    report = judged(lab, *PORTS, "--gateway", "198.18.0.1", "--rx-address", "198.19.0.2", *LOAD)
    by_field = {field: (sent, received, frames) for field, sent, received, frames, _ in changes(report)}
    assert by_field["ip.ttl"] == ("64", "63", 200) and by_field["ip.src"] == ("various", "198.19.0.1", 200)
    assert set(by_field) == {"eth.dst", "eth.src", "ip.ttl", "ip.src", "udp.srcport"}


def test_an_icmp_error_that_quotes_the_frame_is_no_delivery(lab):
    add_router(lab)
    words = ["--tx", "tx0", "--rx", "tx0", "--gateway", "198.18.0.1", "--tx-address", "198.18.0.2"]
    report = judged(lab, *words, "eth/ip/udp", "ip.dst=198.19.0.1", *LOAD, verdict="fail")
    assert faults(report) == {"lost": 200}
    assert "ICMP errors came in their place: port unreachable from 198.19.0.1" in report["reasons"][1]


def test_frames_that_were_left_out_rule_out_a_pass(lab):
    pktsmith("build", "eth/ip/udp", "size=100,100,100,12000", "count=200", "-o", "in.pcap")
    report = judged(
        lab,
        "--tx",
        "tx0",
        "--rx",
        "rx0",
        "in.pcap",
        "oversize=skip",
        "rate=2kpps",
        *BUSY_MACHINE,
        verdict="inconclusive",
    )
    assert report["reasons"][0].startswith("stream s1: 50 frames were too large to send")


def test_a_pass_says_what_it_proves(lab):
    words = ["test", "--tx", "tx0", "--rx", "rx0", "rate=10kpps", "count=4432", *BUSY_MACHINE]
    assert "none lost: under 0.068% at 95% confidence" in lab.pktsmith(*words).stdout
    bound = json.loads(lab.pktsmith(*words, "--json").stdout)["loss_bound_percent"]
    assert (1 - bound / 100) ** 4432 == pytest.approx(0.05)
