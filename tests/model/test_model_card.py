"""dpdk: ports on models of the cards that no emulator has."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from support import BUILD, PKTSMITH, require, require_tool, run
from wires import DPDK_MODULE

from model.models import ADDRESSES, CARD, CARDS, ETHTOOL, STEERING, Card, ConnectX3, ConnectX5

NUMBERED = ["eth/ip/udp", "ip.id=0..65535", "--threads", 1]
BRIEF = ["size=1000", "rate=20kpps", "count=1000"]
HIDING = ["mlx4", "igb", "virtio", "unknown"]


def numbers(wire):
    return [int.from_bytes(head[18:20], "big") for _, head in wire]


def link_of(lab, interface):
    return json.loads(lab.run("ip", "-j", "link", "show", interface).stdout)[0]


@pytest.mark.parametrize("name", ["mlx4", "mlx5", "virtio", "i40e"])
@pytest.mark.parametrize(("count", "pace_mbps"), [(200, 40), (2000, 200)], ids=["part-full", "paused"])
def test_a_run_ends_when_its_ring_has_drained(lab, name, count, pace_mbps):
    """A ringful takes longer to leave than any card is kept running after a run."""
    speed_mbps = pace_mbps if count == 200 else 10_000
    card = CARDS[name](lab, speed_mbps=speed_mbps, pace_mbps=pace_mbps)
    report = card.send(*NUMBERED, "size=9000", "rate=max", f"count={count}", "--link-speed", f"{speed_mbps}M")
    wire = card.wire()
    assert numbers(wire) == list(range(count))
    assert report["tx"]["frames"] == count
    assert report["duration_s"] > 0.9 * count * 9024 * 8 / (pace_mbps * 1e6)


def test_several_queues_fill_one_wire(lab):
    card = ConnectX3(lab)
    words = ["size=9000", "rate=max", "count=5000", "--threads", 2, "--link-speed", "1G"]
    assert card.send("eth/ip/udp", "ip.id=0..65535", *words)["tx"]["frames"] == 5000
    assert sorted(numbers(card.wire())) == list(range(5000))


def test_frames_that_never_left_a_connectx3_are_not_called_sent(lab):
    card = ConnectX3(lab, pace_mbps=1)
    words = [*NUMBERED, "size=9000", "rate=max", "count=500", "--link-speed", "40G"]
    tx = card.send(*words, status=3)["tx"]
    assert tx["frames"] <= len(card.wire()) < 500 == tx["frames"] + tx["failed"]


@pytest.mark.parametrize("name", [name for name in CARDS if name not in HIDING])
def test_what_a_full_ring_drops_is_counted_as_the_testers(lab, name):
    report = CARDS[name](lab, stall_every=16_000).test("size=100", "rate=100kpps", "count=16000", status=3)
    assert report["rx"]["tester_drops"] == report["rx"]["lost"] > 0


@pytest.mark.parametrize("name", HIDING)
def test_a_full_ring_that_no_counter_shows_does_not_fail_the_link(lab, name):
    report = CARDS[name](lab, stall_every=16_000).test("size=100", "rate=100kpps", "count=16000", status=3)
    assert report["rx"]["lost"] > report["rx"]["tester_drops"] == 0


@pytest.mark.parametrize("name", ["mlx4", "vmxnet3"])
def test_a_bad_cable_fails(lab, name):
    report = CARDS[name](lab, lose_every=100).test(*BRIEF, status=1)
    assert (report["rx"]["lost"], report["rx"]["tester_drops"]) == (10, 0)


def test_a_loop_plug_passes_on_a_card_that_prunes_its_own_frames(lab):
    card = CARDS["i40e"](lab, is_looped=1)
    assert card.test(*BRIEF, ports=card.ports[:1] * 2)["rx"]["frames"] == 1000


def test_a_port_that_may_not_be_promiscuous_says_so(lab):
    report = Card(lab, "net_iavf", is_untrusted=1).test(*BRIEF)
    assert "may not be promiscuous" in " ".join(report["warnings"])


def test_a_connectx3_is_tested_from_one_port_to_the_other(lab):
    card = ConnectX3(lab)
    assert card.test(*BRIEF, "--bidirectional")["rx"]["frames"] == 2000
    assert card.test(*BRIEF, ports=card.ports[::-1])["rx"]["frames"] == 1000
    assert len(card.wire(0)) < 1000 <= len(card.wire(1))
    listed = json.loads(card.run("ports", "--json").stdout)["ports"]
    assert [port["name"] for port in listed if port["kind"] == "dpdk"] == card.ports


def test_each_port_of_a_connectx3_has_its_own_interfaces_guard(lab):
    card = ConnectX3(lab)
    lab.sh("ip address add 198.18.0.2/24 dev rx0; ip route add default via 198.18.0.1")
    assert "rx0" in card.run("send", "-i", card.ports[1], "eth/ip/udp", "count=1e8", status=2).stderr
    assert card.send("eth/ip/udp", "count=10")["tx"]["frames"] == len(card.wire(0)) == 10


def test_a_connectx3_port_that_is_down_stays_down(lab):
    card = ConnectX3(lab)
    lab.sh("ip link set rx0 down")
    assert "rx0 is down" in card.run("send", "-i", card.ports[1], "eth/ip/udp", status=4).stderr
    assert "tx0 has no carrier" in card.run("send", "-i", card.ports[0], "eth/ip/udp", status=4).stderr
    assert "UP" not in link_of(lab, "rx0")["flags"]


@pytest.mark.parametrize("arguments", ["port=2", "port=one", "port=0,port=1", "port=1"])
def test_a_port_that_a_connectx3_lacks_is_refused(lab, arguments):
    card = ConnectX3(lab)
    lab.sh(f"echo 32 > /sys/bus/pci/devices/{ADDRESSES[0]}/net/rx0/type")  # InfiniBand
    done = card.run("send", "-i", f"{card.ports[0]},{arguments}", "eth/ip/udp", status=2)
    assert "takes one Ethernet port" in done.stderr


def test_a_connectx3_without_flow_steering_gets_the_option(lab):
    card = ConnectX3(lab)
    lab.sh(f"echo 10 > {STEERING}")
    option = "options mlx4_core log_num_mgm_entry_size=-1"
    assert option in card.run("send", "-i", card.ports[0], "eth/ip/udp", status=4).stderr
    assert option in card.run("doctor", "-i", card.ports[1], status=None).stdout


def test_a_connectx5_keeps_the_kernels_mtu(lab):
    assert ConnectX5(lab).test(*BRIEF)["rx"]["frames"] == 1000
    assert [link_of(lab, name)["mtu"] for name in ("tx0", "rx0")] == [9000, 9000]


def test_with_file_capabilities_a_connectx3_can_still_lock_its_buffers(lab):
    require(os.geteuid() == 0, "root, to set file capabilities")
    require_tool("setcap")
    if "libasan" in run("ldd", PKTSMITH).stdout:
        pytest.skip("the sanitizers do not run with file capabilities")
    module_folder = Path(re.search(r'PKS_MODULE_DIR "(.*)"', (BUILD / "config.h").read_text())[1])
    existing = next(folder for folder in (module_folder, *module_folder.parents) if folder.exists())
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        os.chdir(folder)
        card = ConnectX3(lab, pins_late=1)
        program, *models = (shutil.copy(path, folder) for path in (PKTSMITH, CARD, ETHTOOL))
        run("setcap", "cap_net_raw,cap_ipc_lock+p", program)
        # Such a program ignores LD_PRELOAD, so the lab gets an /etc of its own.
        lab.sh(f"""
            mkdir etc; cp /etc/ld.so.cache etc; echo {" ".join(models)} > etc/preload
            mount -t tmpfs none {existing}
            mkdir -p {module_folder}
            cp {DPDK_MODULE} {module_folder}; mount --bind etc /etc; mv /etc/preload /etc/ld.so.preload
        """)
        card.program = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", program]
        report = card.send("eth/ip/udp", "count=100", port=card.ports[1])
        assert report["tx"]["frames"] == len(card.wire(1)) == 100


def test_line_rate_leaves_room_for_a_switch_with_a_slower_clock(lab):
    card = Card(lab, "net_ice", speed_mbps=10)
    report = card.test("size=1000", "--duration", "1s")
    assert report["caught_up_ns"] == 0 and report["rate_share"] <= 1 - 199e-6
