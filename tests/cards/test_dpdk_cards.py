"""What only a PCI device shows of DPDK, and the drops that real drivers count."""

import json

import pytest
from support import WHATEVER_THE_RATE, read_pcap

from cards.guest import PCI
from cards.runs import (
    SLOW,
    check_cable_is_not_blamed,
    frames_from,
    numbered,
    numbers,
    run_test,
    take_frames_at,
)


def start_receiver(guest, port, *words):
    job = guest.start("recv", "-i", port, "--json-lines", "--duration", "200s", *words)
    job.await_output('"start"')
    return job


def last_report(job, status=0):
    return json.loads(job.finish(status).stdout.splitlines()[-1])


@pytest.mark.drivers("e1000e")
def test_a_card_that_another_run_holds_names_that_run(guest):
    free, held = guest.ports("dpdk")
    holder = start_receiver(guest, held)
    message = f"{held} is in use by pktsmith (process {holder.read('pid').strip()})"
    assert message in guest.pktsmith("send", "-i", held, "eth/ip/udp", status=4).stderr
    assert message in guest.pktsmith("test", "--tx", free, "--rx", held, *SLOW, status=4).stderr


@pytest.mark.parametrize("count", [1, 200])
def test_a_short_burst_is_on_the_wire_before_the_card_is_stopped(guest, count):
    tx, rx = guest.ports("dpdk")
    take_frames_at(guest, rx)
    guest.pktsmith("send", "-i", tx, *numbered(count), "size=9000", "rate=max")
    assert numbers(frames_from("a0", guest.wire())) == list(range(count))


def test_a_capture_has_every_byte_of_each_size_and_tag(guest):
    tx, rx = guest.ports("dpdk")
    streams = ["eth/ip/udp", "eth/vlan/ip/udp", "eth/vlan/vlan/ip/udp", "eth.type=0x88a8"]
    words = ["size=60..9000:149", "payload=random", "--seed", 1, "eth.src=02:00:00:00:00:01", "count=61"]
    words += ["rate=100pps", *streams]
    guest.pktsmith("send", "-i", "file:sent.pcap", *words)
    capture = guest.start(
        "capture", "-i", rx, "-o", "seen.pcap", "--snap", 0, "--count", 183, "--duration", "100s"
    )
    guest.wait_for(lambda: capture.read("err") or capture.read("out"))
    guest.pktsmith("send", "-i", tx, *words, *WHATEVER_THE_RATE)
    capture.finish()
    sent, seen = (
        [frame for _, frame in read_pcap(guest.shared / name)] for name in ("sent.pcap", "seen.pcap")
    )
    assert len(sent) == 183
    assert seen == sent


@pytest.mark.drivers("vmxnet3")
@pytest.mark.parametrize("size", [200, 9000])
def test_what_a_full_ring_drops_is_the_testers(guest, size):
    tx, rx = guest.ports("dpdk")
    receiver = start_receiver(guest, rx, "--expect", 6000, "--settle", "2s")
    receiver.signal("STOP")
    guest.pktsmith("send", "-i", tx, *numbered(6000), "sign=yes", f"size={size}", "rate=max")
    receiver.signal("CONT")
    got = last_report(receiver, status=3)["rx"]
    assert got["tester_drops"] == got["lost"] == 6000 - got["frames"] > 0


@pytest.mark.drivers("virtio_net")
def test_what_virtio_drops_of_its_own_accord_is_not_blamed_on_the_cable(guest):
    """Buffers that were posted before an XDP program came have no room for it."""
    tx, rx = guest.ports("raw", 9000)
    run_test(guest, tx, rx, "size=9000", *SLOW)
    drops = f"cat /sys/bus/pci/devices/{PCI['b0']}/virtio*/net/*/statistics/rx_dropped"
    before = int(guest.sh(drops).stdout)
    report = check_cable_is_not_blamed(guest, tx, "xdp:b0", "size=9000", *SLOW)
    assert report["rx"]["lost"] == report["rx"]["tester_drops"] <= int(guest.sh(drops).stdout) - before
