"""Every kind of port on every card. Those named flat_out also run under ASan."""

import json

import pytest

from cards.runs import (
    KINDS,
    SLOW,
    check_cable_is_not_blamed,
    check_pass,
    frames_from,
    numbered,
    numbers,
    run_test,
    take_frames_at,
)

SIZES = {60: 1500, 200: 1500, 1514: 1500, 9000: 9000}  # and the MTU for each


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    return request.param


@pytest.mark.parametrize("size", [60, 9000])
def test_paced_frames_pass(guest, kind, size):
    _, frames = check_pass(guest, *guest.ports(kind, SIZES[size]), f"size={size}", *SLOW)
    assert {size for size, _ in frames} == {size}


def test_tagged_frames_pass_with_their_tags(guest, kind):
    streams = ["eth/vlan/ip/udp", "vlan.id=100", "vlan.priority=5", "vlan.dei=1"]
    streams += ["eth/vlan/ip/udp", "vlan.id=0", "vlan.priority=3"]
    streams += ["eth/vlan/vlan/ip/udp", "eth.type=0x88a8", "vlan.id=7"]
    _, frames = check_pass(guest, *guest.ports(kind), "size=200", *SLOW, *streams, count=600)
    assert {head[12:16].hex() for _, head in frames} == {"8100b064", "81006000", "88a80007"}


def test_both_ways_pass(guest, kind):
    report = run_test(guest, *guest.ports(kind), "size=500", *SLOW, "--bidirectional")
    wire = guest.wire()
    assert [len(frames_from(card, wire)) for card in ("a0", "b0")] == [200, 200]
    assert [(stream["tx"]["frames"], stream["rx"]["frames"]) for stream in report["streams"]] == [
        (200, 200)
    ] * 2


@pytest.mark.parametrize("size", SIZES)
def test_flat_out_each_frame_leaves_once_and_in_order(guest, kind, size):
    tx, rx = guest.ports(kind, SIZES[size])
    take_frames_at(guest, rx)
    words = [*numbered(5000), "sign=yes", f"size={size}", "rate=max"]
    report = json.loads(guest.pktsmith("send", "-i", tx, "--json", *words).stdout)
    assert report["tx"]["frames"] == 5000
    assert numbers(frames_from("a0", guest.wire())) == list(range(5000))


@pytest.mark.parametrize("size", [200, 9000])
def test_flat_out_the_cable_is_not_blamed(guest, kind, size):
    words = [f"size={size}", "rate=max", "count=5000", "--link-speed", "1G"]
    report = check_cable_is_not_blamed(guest, *guest.ports(kind, SIZES[size]), *words)
    assert report["tx"]["frames"] == len(frames_from("a0", guest.wire())) == 5000
    assert [report["rx"][name] for name in ("duplicated", "altered", "corrupted")] == [0, 0, 0]


@pytest.mark.parametrize("fastest", ["dpdk", "bare"])
def test_ten_runs_with_a_rotating_source_never_fail_a_perfect_cable(guest, fastest):
    ports = guest.ports(fastest)
    rotating = ["eth/ip/udp", "ip.src=198.18.0.0/16", "size=200"]
    for _ in range(10):
        report = check_cable_is_not_blamed(
            guest, *ports, *rotating, "rate=max", "count=20000", "--link-speed", "1G"
        )
        assert report["tx"]["frames"] == len(frames_from("a0", guest.wire())) == 20000
    check_pass(guest, *ports, *rotating, *SLOW)


def test_a_pulled_cable_ends_the_run_and_is_named(guest, kind):
    tx, rx = guest.ports(kind, tells_of_lost_link=True)
    words = ["size=200", "rate=200pps", "--duration", "100s", "--link-speed", "1G"]
    job = guest.start("test", "--tx", tx, "--rx", rx, "--json", *words)
    wire = []
    guest.wait_for(lambda: wire.extend(guest.wire()) or len(wire) > 100 or job.read("status"))
    guest.set_cable(False)
    done = job.finish(status=4)
    report = json.loads(done.stdout)
    assert report["verdict"] == "inconclusive"
    assert "check the cable" in done.stderr
    assert 0 < report["rx"]["frames"] <= len(frames_from("a0", wire + guest.wire())) <= report["tx"]["frames"]
