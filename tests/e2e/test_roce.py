"""RoCEv2's invariant CRC, which covers the IP and UDP headers. tshark does not check it; Scapy made these."""

import pytest
from carried_frames import DATA, VXLAN, datagram
from made_captures import ethernet
from test_edits import edit, refusal

SEND = "0400ffff0000001100000001706b74736d697468"
HOSTS6 = "6020000500201140 200100020000000000000000000000{:02} 20010002000000000000000000000002"
OLD, NEW = (
    [ethernet(bytes.fromhex(text)) for text in texts]
    for texts in (
        (
            f"45020034000700004011ee88c6120001c6130001 c35012b700204541 {SEND} b69cd6dd",
            f"{HOSTS6.format(1)} c35012b70020f7cc {SEND} b32573e8",
        ),
        (
            f"45020034000700004011ee80c6120009c6130001 c35012b700202fe5 {SEND} 6f1d33b1",
            f"{HOSTS6.format(9)} c35012b70020746a {SEND} 147495f4",
        ),
    )
)
MAP = "map=198.18.0.1=198.18.0.9,2001:2::1=2001:2::9"


def in_tunnels(frames):
    return [ethernet(datagram(4789, VXLAN + frame)) for frame in frames]


def test_the_crc_follows_an_edit():
    assert edit(OLD, "ip.src=198.18.0.9", "ipv6.src=2001:2::9") == NEW
    assert edit(OLD + in_tunnels(OLD), MAP) == NEW + in_tunnels(NEW)
    assert edit(OLD, MAP, "size=200") == [frame.ljust(200, b"\0") for frame in NEW]
    assert edit(edit(edit(OLD, "swap=yes"), MAP), "swap=yes") == NEW


def test_a_large_message_is_no_super_frame():
    large = edit(OLD, "size=4200", "checksums=known")
    assert edit(large, MAP, "oversize=segment") == edit(large, MAP)


def test_what_routers_change_may_vary():
    sent = edit(
        OLD, "ip.ttl=1..9", "ip.dsfield=random", "ipv6.hlim=1..9", "ipv6.tclass=255", "ipv6.flow=random"
    )
    assert sent != OLD and [frame[-4:] for frame in sent] == [frame[-4:] for frame in OLD]


def test_other_data_on_its_port_stays_as_it_is():
    before, after = (
        ethernet(datagram(4791, DATA, (host, "198.19.0.1"))) for host in ("198.18.0.1", "198.18.0.9")
    )
    assert edit([before] * 2, MAP) == [after] * 2


@pytest.mark.parametrize("word", ["udp.srcport=1..9", "ip.id=1..9", "unique=yes", "size=80", "sign=yes"])
def test_what_the_crc_cannot_follow_is_refused(word):
    assert "RoCE" in refusal(OLD, word)
    assert len(edit(OLD, word, "checksums=known")) == 2
