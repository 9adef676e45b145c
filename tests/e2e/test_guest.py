"""One short guest, on the driver that pushes back hardest. ./dev cards runs the rest."""

import pytest
from cards.guest import Guest
from cards.runs import SLOW, check_cable_is_not_blamed, check_pass, frames_from
from support import PKTSMITH, run


def test_virtio_carries_each_frame_once_by_the_kernel_and_by_dpdk():
    if "libasan" in run("ldd", PKTSMITH).stdout:
        pytest.skip("./dev cards runs the guests under the sanitizers")
    guest = Guest("virtio_net")
    try:
        ports = guest.ports("xdp")
        report = check_cable_is_not_blamed(
            guest, *ports, "size=200", "rate=max", "count=5000", "--link-speed", "1G"
        )
        assert report["tx"]["frames"] == len(frames_from("a0", guest.wire())) == 5000
        merged = "eth/ip/tcp size=1000 tcp.seq=0+946 tcp.flags=0x10 ip.id=0+1 burst=20 burst-gap=40ms"
        check_pass(guest, *guest.ports("bare"), *merged.split(), "count=200", "--rate-tolerance", "90%")
        check_pass(guest, *guest.ports("dpdk"), "size=9000", *SLOW)
    finally:
        guest.close()
