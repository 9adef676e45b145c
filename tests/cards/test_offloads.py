"""What a run changes on a port, and that it is put back."""

import json

import pytest
from support import PKTSMITH, WHATEVER_THE_RATE, read_pcap

from cards.runs import SLOW, check_pass, numbered, run_test

# Bursts of segments that follow on, which GRO merges.
MERGEABLE = (
    "eth/ip/tcp size=1000 tcp.seq=0+946 tcp.flags=0x10 ip.id=0+1 burst=20 burst-gap=40ms count=1000".split()
)
MERGEABLE += ["--rate-tolerance", "90%", "--link-speed", "1G"]


def settings(guest):
    return guest.sh("ethtool -k b0; ip -d link show b0 | grep -Eo 'promiscuity [0-9]+|xdp'").stdout


def start_receiver(guest, command):
    job = guest.start_sh(f"exec {command} --json-lines --duration 100s")
    job.await_output('"start"')
    return job


@pytest.mark.parametrize("kind", ["bare", "xdp"])
def test_frames_that_gro_would_merge_pass(guest, kind):
    ports = guest.ports(kind)
    before = settings(guest)
    assert "generic-receive-offload: on" in before
    report, _ = check_pass(guest, *ports, *MERGEABLE, count=1000)
    assert settings(guest) == before
    assert any("b0 has gro off" in line for line in report["warnings"]) == (kind == "bare")


@pytest.mark.drivers("vmxnet3")
@pytest.mark.parametrize("kind", ["raw", "xdp"])
@pytest.mark.parametrize("ending", ["TERM", "KILL"])
def test_settings_come_back_however_a_run_ends(guest, kind, ending):
    _, rx = guest.ports(kind)
    before = settings(guest)
    assert "large-receive-offload: on" in before
    job = start_receiver(guest, f"{PKTSMITH} recv -i {rx}")
    assert "large-receive-offload: off" in settings(guest)
    job.signal(ending)
    job.finish(status=None)
    guest.wait_for(lambda: settings(guest) == before, "putting the settings back")


@pytest.mark.drivers("virtio_net")
def test_without_the_right_to_switch_gro_off_the_link_is_not_blamed(guest):
    without = ["setpriv", "--bounding-set=-net_admin"]
    report = run_test(guest, *guest.ports("raw"), *MERGEABLE, before=without, status=3)
    assert report["verdict"] == "inconclusive"
    assert any("ethtool -K b0 gro off" in line for line in report["warnings"])


@pytest.mark.drivers("e1000e")
def test_a_kept_fcs_is_switched_off(guest):
    ports = guest.ports("raw")
    guest.layout = None
    guest.sh("ethtool -K b0 rx-fcs on")
    guest.await_carrier()
    check_pass(guest, *ports, "size=200", *SLOW)
    assert "rx-fcs: on" in settings(guest)


@pytest.mark.parametrize("kind", ["raw", "xdp"])
def test_a_capture_holds_the_bytes_of_the_wire(guest, kind):
    if (guest.driver, kind) == ("vmxnet3", "raw"):
        pytest.skip("vmxnet3 gives an S-tag that it strips as a C-tag, and capture leaves the stripping on")
    tx, rx = guest.ports(kind)
    capture = start_receiver(guest, f"{PKTSMITH} capture -i {rx} -o seen.pcap --count 40 --buffer 8MiB")
    streams = "count=10 rate=100pps payload=random eth/ip/udp size=60..69"
    streams += " eth/vlan/ip/udp size=60..69 vlan.id=0..9 vlan.priority=5 vlan.dei=1"
    streams += " eth/vlan/vlan/ip/udp eth.type=0x88a8 size=1500 eth/vlan/vlan/ip/udp size=100"
    guest.pktsmith("send", "-i", "raw:a0", "--threads", 1, *streams.split(), *WHATEVER_THE_RATE)
    capture.finish()
    wire = [head for _, head in guest.wire()]
    assert len(wire) == 40
    assert sorted(frame for _, frame in read_pcap(guest.shared / "seen.pcap")) == sorted(wire)


@pytest.mark.parametrize("mtu", [1500, 9000])
def test_xdp_says_when_it_is_generic(guest, mtu):
    _, rx = guest.ports("xdp", mtu)
    job = start_receiver(guest, f"{PKTSMITH} recv -i {rx}")
    is_generic = "xdpgeneric" in guest.sh("ip link show b0").stdout
    job.signal("INT")
    assert json.loads(job.read("out").splitlines()[0])["mode"] == ("generic" if is_generic else "copy")
    assert ("receives in generic mode" in job.finish(status=None).stderr) == is_generic


@pytest.mark.drivers("e1000e")
def test_a_card_that_offers_times_and_gives_none(guest):
    """QEMU's e1000e has no stamping behind the driver's offer."""
    tx, rx = guest.ports("raw")
    assert "hardware-receive" in guest.sh("ethtool -T b0").stdout
    capture = start_receiver(guest, f"{PKTSMITH} capture -i {rx} -o seen.pcap --count 50 --buffer 8MiB")
    before = int(guest.sh("date +%s%N").stdout)
    guest.pktsmith("send", "-i", tx, *numbered(50), "rate=100pps", *WHATEVER_THE_RATE)
    report = json.loads(capture.finish().stdout.splitlines()[-1])
    after = int(guest.sh("date +%s%N").stdout)
    times = [time_ns for time_ns, _ in read_pcap(guest.shared / "seen.pcap")]
    assert len(set(times)) == 50 and before < min(times) and max(times) < after
    assert report["clock"] == "kernel software timestamps"
