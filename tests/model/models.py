"""Puts the models of card.h and ethtool.c under a pktsmith in the lab.

What they say of each driver was read in its source: Linux 6.12 and DPDK 22.11."""

import json
import os
from pathlib import Path

from support import BUILD, PKTSMITH, read_pcap
from wires import require_dpdk

ETHTOOL = BUILD / "tests/model/model-ethtool.so"
CARD = BUILD / "tests/model/model-card.so"
ADDRESSES = ["0000:03:00.0", "0000:03:00.1"]
STEERING = "/sys/module/mlx4_core/parameters/log_num_mgm_entry_size"


def preloaded(*models):
    """The words that start pktsmith over them."""
    options = f"{os.environ['ASAN_OPTIONS']}:verify_asan_link_order=0"
    return ["env", f"ASAN_OPTIONS={options}", f"LD_PRELOAD={':'.join(map(str, models))}", PKTSMITH]


def can_statistics(interface, driver, counters, lag_ms=0):
    """`counters` has (name, before, after)."""
    lines = [f"{driver} {lag_ms}", *(f"{before} {after} {name}" for name, before, after in counters)]
    Path(f"{interface}.ethtool").write_text("\n".join(lines) + "\n")


class Card:
    """Two ports wired to each other. `quirks` are the keys of card.ini."""

    vendor, device, kernel_driver = 0x8086, 0, "uio_pci_generic"
    addresses = ADDRESSES

    def __init__(self, lab, driver, xstats=None, **quirks):
        require_dpdk()
        self.lab = lab
        self.ports = [f"dpdk:{address}" for address in self.addresses]
        self.program = preloaded(CARD, ETHTOOL)
        keys = {"driver": driver, "speed_mbps": 1000, "missed": "imissed", **quirks}
        keys |= {"address0": self.addresses[0], "address1": self.addresses[1]}
        lines = ["[card]", *(f"{key}={value}" for key, value in keys.items())]
        lines += ["[xstats]", *(f"{key}={value}" for key, value in (xstats or {"unused": 0}).items())]
        Path("card.ini").write_text("\n".join(lines) + "\n")
        lab.sh(f"""
            mount -t tmpfs none /sys/bus/pci; mount -t tmpfs none /sys/kernel/mm
            mkdir -p /sys/kernel/mm/hugepages/hugepages-2048kB
            echo 1024 > /sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages
            for address in {" ".join(set(self.addresses))}; do
                mkdir -p /sys/bus/pci/devices/$address; cd /sys/bus/pci/devices/$address
                echo 0x020000 > class; echo {self.vendor} > vendor; echo {self.device} > device
                ln -s ../../drivers/{self.kernel_driver} driver
            done
        """)

    def run(self, *words, **options):
        return self.lab.run(*self.program, *words, **options)

    def send(self, *words, port=None, **options):
        return json.loads(self.run("send", "-i", port or self.ports[0], "--json", *words, **options).stdout)

    def test(self, *words, ports=None, **options):
        tx, rx = ports or self.ports
        words = ["--tx", tx, "--rx", rx, "--json", "--rate-tolerance", "90%", *words]
        return json.loads(self.run("test", *words, **options).stdout)

    @staticmethod
    def wire(port=0):
        """[(time_ns, first bytes)] of what left a port in the last run."""
        return read_pcap(f"wire{port}.pcap")


class SharedCard(Card):
    """A Mellanox card, whose kernel interfaces are the lab's tx0 and rx0."""

    vendor = 0x15B3

    def __init__(self, lab, driver, **quirks):
        super().__init__(lab, driver, counts_queued=1, interface0="tx0", interface1="rx0", **quirks)
        lab.sh(f"""
            mount -t tmpfs none /sys/module; mkdir -p {os.path.dirname(STEERING)}; echo -1 > {STEERING}
            mkdir /sys/module/dev; mount --rbind /dev /sys/module/dev; mount -t tmpfs none /dev
            ln -s /sys/module/dev/* /dev; rm -f /dev/infiniband
            mkdir /dev/infiniband; touch /dev/infiniband/uverbs0; chmod 666 /dev/infiniband/uverbs0
        """)
        for number, (address, interface) in enumerate(zip(self.addresses, ["tx0", "rx0"], strict=True)):
            lab.sh(f"""
                cd /sys/bus/pci/devices/{address}; mkdir -p infiniband_verbs/uverbs0 net/{interface}
                echo 1 > net/{interface}/type
                echo {number if len(set(self.addresses)) == 1 else 0} > net/{interface}/dev_port
            """)


class ConnectX3(SharedCard):
    device, kernel_driver = 0x1007, "mlx4_core"
    addresses = [ADDRESSES[0]] * 2

    def __init__(self, lab, **quirks):
        super().__init__(lab, "net_mlx4", missed="none", **quirks)
        self.ports[1] += ",port=1"
        for interface in ("tx0", "rx0"):
            counters = [("rx_dropped", 0, 0), ("rx_fifo_errors", 0, 0), ("tx_packets_phy", 0, "wire")]
            can_statistics(interface, "mlx4_en", counters, lag_ms=250)


class ConnectX5(SharedCard):
    device, kernel_driver = 0x1017, "mlx5_core"

    def __init__(self, lab, **quirks):
        super().__init__(lab, "mlx5_pci", sets_kernel_mtu=1, **quirks)
        for interface in ("tx0", "rx0"):
            can_statistics(
                interface, "mlx5_core", [("rx_out_of_buffer", 0, 0), ("tx_packets_phy", 0, "wire")]
            )


CARDS = {
    "mlx4": ConnectX3,
    "mlx5": ConnectX5,
    "ixgbe": lambda lab, **more: Card(lab, "net_ixgbe", {"rx_q0_errors": 0}, missed="rx_q0_errors", **more),
    "i40e": lambda lab, **more: Card(lab, "net_i40e", prunes=1, **more),
    "ice": lambda lab, **more: Card(lab, "net_ice", **more),
    "igb": lambda lab, **more: Card(lab, "net_e1000_igb", missed="none", **more),
    "bnxt": lambda lab, **more: Card(lab, "net_bnxt", **more),
    "ena": lambda lab, **more: Card(lab, "net_ena", **more),
    "virtio": lambda lab, **more: Card(lab, "net_virtio", counts_queued=1, missed="none", **more),
    "vmxnet3": lambda lab, **more: Card(lab, "net_vmxnet3", more_rx_rings=1, **more),
    "unknown": lambda lab, **more: Card(lab, "net_other", more_rx_rings=2, missed="none", **more),
}
