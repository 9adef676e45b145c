"""A card that pushes back. QEMU's virtio card keeps its ring full for as long as the far one is down."""

import json
import time

import pytest

from cards.runs import frames_from, numbered, numbers

pytestmark = pytest.mark.drivers("virtio_net")
# The sizes reach the packet ring, sendmmsg, and AF_XDP frames of one part and of several.
PATHS = [("raw", 60), ("raw", 1000), ("raw", 9000), ("xdp", 200), ("xdp", 9000), ("bare", 200)]


def start_into_a_full_device(guest, kind, size):
    tx, _ = guest.ports(kind, 9000)
    guest.sh("ip link set b0 down")
    job = guest.start("send", "-i", tx, "--json", *numbered(5000), f"size={size}", "rate=max")
    wire = []
    guest.wait_for(lambda: wire.extend(guest.wire()) or wire or job.read("status"))
    time.sleep(1)
    wire += guest.wire()
    assert len(wire) < 5000 and not job.read("status")
    return job, wire


@pytest.fixture(autouse=True)
def far_card_is_left_up(guest):
    yield
    guest.sh("ip link set b0 up")


@pytest.mark.parametrize(("kind", "size"), PATHS)
def test_flat_out_across_a_standstill(guest, kind, size):
    job, wire = start_into_a_full_device(guest, kind, size)
    guest.sh("ip link set b0 up")
    assert json.loads(job.finish().stdout)["tx"]["frames"] == 5000
    assert numbers(frames_from("a0", wire + guest.wire())) == list(range(5000))


@pytest.mark.parametrize("kind", ["raw", "xdp"])
def test_flat_out_into_a_device_that_never_moves_again(guest, kind):
    job, _ = start_into_a_full_device(guest, kind, 1000)
    assert "has taken no frame" in job.finish(status=4).stderr
