"""The tester's cards and transceivers in a report, against what ethtool makes of the same memory."""

import json
import re
import struct
from pathlib import Path

import pytest
from support import WHATEVER_THE_RATE, require_tool

from model.models import ETHTOOL, ConnectX3, preloaded

SHORT = [*WHATEVER_THE_RATE, "rate=2kpps", "--count", 10]


def memory(size, parts):
    data = bytearray(size)
    for offset, part in parts.items():
        part = bytes([part]) if isinstance(part, int) else part
        data[offset : offset + len(part)] = part
    return bytes(data)


def words(*values):
    return struct.pack(f">{len(values)}H", *values)


def names(*offsets):
    return dict(zip(offsets, (b"ACME <OPTICS>   ", b"PART-40G        ", b"SN 0017         "), strict=True))


SFP = {0: 3, 1: 4, 3: 0x20, 60: words(1310), 92: 0x60, 94: 1, **names(20, 40, 68)}
SFP |= {352: words(0xF980), 358: words(5012, 1234)}
CALIBRATION = {312: struct.pack(">5f", 0, 0, 0, 1.5, 20), 336: words(0x0180, 0xFFF6, 0x0200, 0x0100)}
QSFP = {
    0: 0x0D,
    128: 0x0D,
    22: words(0x2340),
    131: 0x04,
    186: words(17000),
    220: 0x0C,
    **names(148, 168, 196),
}
QSFP |= {34: words(7000, 6500, 1, 12000), 50: words(8000, 8100, 8200, 8300)}
MODULES = {
    "SFP 10GBASE-LR": memory(512, SFP),
    "SFP 10GBASE-SR": memory(512, SFP | CALIBRATION | {3: 0x10, 92: 0x50}),
    "SFP passive cable": memory(256, SFP | {3: 0, 8: 4, 92: 0})[:256],
    "QSFP+ 40GBASE-SR4": memory(256, QSFP),
    "QSFP+ 40GBASE-CR4": memory(
        256, {0: 0x0D, 128: 0x0D, 131: 0x08, 147: 0xA0, 186: 5, **names(148, 168, 196)}
    ),
}


@pytest.mark.parametrize("kind", MODULES)
def test_a_transceiver_reads_as_in_ethtool(lab, kind):
    require_tool("ethtool")
    Path("rx0.module").write_bytes(MODULES[kind])
    done = lab.run(*preloaded(ETHTOOL), "test", "--tx", "tx0", "--rx", "rx0", *SHORT, "--json")
    bare, fitted = json.loads(done.stdout)["setup"]["ports"]
    module = fitted["transceiver"]
    assert "transceiver" not in bare and module["type"] == kind

    told = lab.run(*preloaded(ETHTOOL)[:-1], "LSAN_OPTIONS=detect_leaks=0", "ethtool", "-m", "rx0").stdout

    def figures(label, unit):
        return [float(text) for text in re.findall(rf"^\s*(?:{label}) *: .*?(-?[\d.]+) ?{unit}", told, re.M)]

    def own(key, rows):
        return pytest.approx(
            [row[key] for row in rows if key in row], abs=0.06 if rows == [module] else 0.011
        )

    assert [module[key] for key in ("vendor", "part", "serial")] == re.findall(
        r"Vendor (?:name|PN|SN) *: (.*)", told
    )
    lanes = module.get("lanes", [])
    assert len(lanes) == {"R": 1, "4": 4, "e": 0}[kind[-1]] * ("CR4" not in kind)
    assert figures(r"Laser output power|Transmit avg optical power \(Channel \d\)", "dBm") == own(
        "tx_dbm", lanes
    )
    assert figures(r"Receiver signal \w+(?: optical power)?|Rcvr signal avg.*?", "dBm") == own(
        "rx_dbm", lanes
    )
    assert figures("Laser wavelength", "nm") == own("wavelength_nm", [module])
    if lanes:
        assert figures("Module temperature", "degrees C") == own("temperature_c", [module])


def test_a_connectx3_under_dpdk_has_its_model_firmware_and_light_in_the_report(lab):
    Path("rx0.module").write_bytes(MODULES["QSFP+ 40GBASE-SR4"])
    report = ConnectX3(lab).test("rate=2kpps", "--count", 100, "--report", "r.html")
    card = report["setup"]["ports"][1]["card"]
    assert re.fullmatch(r"Mellanox .*ConnectX-3 Pro.* \(15b3:1007\)", card["model"])
    assert (card["bus"], card["firmware"]) == ("0000:03:00.0", "2.42.5000")
    text = " ".join(re.sub("<.*?>", " ", Path("r.html").read_text()).split())
    assert "rx QSFP+ 40GBASE-SR4 ACME &lt;OPTICS&gt; PART-40G SN 0017 850 35.3" in text
    assert card["model"] in text and "rx 3 -0.86 -40 rx 4 -0.81 0.79" in text
