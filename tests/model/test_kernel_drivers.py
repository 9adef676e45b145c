"""A raw: port on a veth whose ethtool statistics are those of a driver that no emulator has.

The switch drops ten frames, and the canned counters say whose doing that was."""

import json
from pathlib import Path

import pytest
from links import BUSY_MACHINE, PORTS, SWITCH, fault

from model.models import ETHTOOL, can_statistics, preloaded

WRAP = 2**32
# A driver's lag in ms, and counters whose changes add up to 10.
OWN_DROPS = {
    "mlx4_en": (250, [("rx_fifo_errors", WRAP - 2, 4), ("rx_dropped", 7, 11)]),
    "mlx5_core": (0, [("rx_out_of_buffer", WRAP - 1, 5), ("rx_discards_phy", 0, 4)]),
    "ixgbe": (0, [("rx_no_dma_resources", 0, 6), ("rx_missed_errors", 0, 4)]),
    "i40e": (0, [("rx_dropped", 0, 3), ("rx_missed_errors", 0, 3), ("port.rx_discards", 0, 4)]),
    "ice": (0, [("rx_dropped", 0, 6), ("rx_dropped.nic", 0, 4)]),
    "iavf": (1900, [("rx_discards", 0, 10)]),
    "igb": (0, [("rx_fifo_errors", 0, 10)]),
    "igc": (0, [("rx_fifo_errors", 0, 10)]),
    "e1000": (0, [("rx_missed_errors", 0, 10)]),
    "bnxt_en": (
        900,
        [("rx_stat_discard", 0, 5), ("rx_discard_packets_cos0", 0, 2), ("rx_discard_packets_cos4", 0, 3)],
    ),
    "ena": (1900, [("bw_in_allowance_exceeded", 0, 6), ("pps_allowance_exceeded", 0, 4)]),
}


def lose_ten(lab, driver, counters, lag_ms=0):
    lab.sh(SWITCH + fault("numgen inc mod 100 == 7 drop"))
    can_statistics("far1", driver, counters, lag_ms)
    words = [*PORTS, "rate=2kpps", "count=1000", "--settle", "100ms", "--json-lines", "--interval", "20ms"]
    test = lab.start(*preloaded(ETHTOOL), "test", *words, *BUSY_MACHINE)
    for line in map(json.loads, test.stdout):
        if line["type"] == "interval" and not Path("counted").exists():
            Path("counted").touch()
    assert line["rx"]["lost"] == 10
    return line


@pytest.mark.parametrize("driver", OWN_DROPS)
def test_the_drivers_own_drops_are_not_the_links(lab, driver):
    lag_ms, counters = OWN_DROPS[driver]
    report = lose_ten(lab, driver, counters, lag_ms)
    assert (report["verdict"], report["rx"]["tester_drops"]) == ("inconclusive", 10)


def test_crc_and_fec_errors_are_the_links_and_are_counted_apart(lab):
    wire = [("rx_crc_errors_phy", 5, 15), ("rx_corrected_bits_phy", 0, 900), ("rx_pcs_symbol_err_phy", 0, 3)]
    report = lose_ten(lab, "mlx5_core", [("rx_out_of_buffer", 9, 9), *wire])
    assert report["verdict"] == "fail" and "refused 10 damaged frames" in " ".join(report["reasons"])
    assert [
        report["rx"][key] for key in ("tester_drops", "crc_errors", "fec_corrected", "fec_uncorrected")
    ] == [0, 10, 900, 3]


def test_a_receiver_that_sent_pause_frames_does_not_blame_the_link(lab):
    report = lose_ten(lab, "mlx4_en", [("rx_fifo_errors", 0, 0), ("tx_pause", 0, 40), ("rx_pause", 0, 2)])
    assert (report["verdict"], report["rx"]["pauses_sent"], report["rx"]["pauses_received"]) == (
        "inconclusive",
        40,
        2,
    )


def test_drops_that_cannot_be_seen_are_named_with_the_loss(lab):
    report = lose_ten(lab, "iavf", [("rx_bytes", 0, 0)])
    assert report["verdict"] == "fail" and "does not count its own drops" in report["reasons"][-1]
