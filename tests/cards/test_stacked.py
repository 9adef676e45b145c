"""Bonds and VLAN devices, which stand on cards."""

import json

import pytest

from cards.runs import frames_from, numbered, numbers
from cards.test_offloads import MERGEABLE, settings

pytestmark = pytest.mark.drivers("virtio_net")


@pytest.fixture
def stack(guest):
    """Runs a script that makes interfaces in group 7."""
    guest.ports("raw")
    yield guest.sh
    guest.sh("ip link delete group 7")
    guest.layout = None


@pytest.mark.parametrize("port", ["bond0", "xdp:bond0"])
def test_flows_spread_over_a_bond(guest, stack, port):
    stack("""modprobe bonding max_bonds=0
        ip link add bond0 group 7 type bond mode balance-xor xmit_hash_policy layer3+4
        for n in 0 1; do
            ip link add member$n group 7 type veth peer name far$n
            ip link set member$n master bond0
            ip link set far$n up
        done
        ip link set bond0 up""")
    guest.pktsmith("send", "-i", port, "eth/ip/udp", "ip.src=198.18.0.0/24", "count=1024", "rate=max")
    counts = guest.sh("cat /sys/class/net/far[01]/statistics/rx_packets").stdout.split()
    assert sum(map(int, counts)) == 1024 and min(map(int, counts)) > 256


def test_flat_out_through_a_vlan_device_the_cards_qdisc_drops_nothing(guest, stack):
    stack("""ip link add link a0 name a0.7 group 7 up type vlan id 7
        tc qdisc replace dev a0 root handle 1: tbf rate 20mbit burst 10k limit 10m
        tc qdisc add dev a0 parent 1: fq_codel target 100ms""")
    done = guest.pktsmith("send", "-i", "a0.7", "--json", *numbered(3000), "size=1000", "rate=max")
    assert json.loads(done.stdout)["tx"]["frames"] == 3000
    untagged = [(size, head[4:]) for size, head in frames_from("a0", guest.wire())]
    assert numbers(untagged) == list(range(3000))


def test_gro_is_switched_off_on_the_card_below(guest, stack):
    stack("for card in a0 b0; do ip link add link $card name $card.7 group 7 up type vlan id 7; done")
    before = settings(guest)
    report = json.loads(guest.pktsmith("test", "--tx", "a0.7", "--rx", "b0.7", "--json", *MERGEABLE).stdout)
    assert report["rx"]["frames"] == len(frames_from("a0", guest.wire())) == 1000
    assert settings(guest) == before
