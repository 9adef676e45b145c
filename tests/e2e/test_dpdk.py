"""What is particular to dpdk: ports. test_conformance.py has the rest. No test shows DPDK a real PCI bus."""

import json
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from support import BUILD, PKTSMITH, WHATEVER_THE_RATE, pktsmith, require, require_tool, run
from wires import DPDK_MODULE, NEVER, finish, last_report, require_dpdk, start_receiver

BRIEF = ["--json", "rate=max", "count=1000", "eth/ip/udp"]
CARD = "0000:03:00.0"


@pytest.fixture(autouse=True)
def dpdk():
    require_dpdk()


def refusal(lab, port, *words, status, program=(PKTSMITH,)):
    """The one line that it says, so with nothing from DPDK's log around it."""
    (line,) = lab.run(*program, "send", "-i", port, *BRIEF[1:], *words, status=status).stderr.splitlines()
    return line


@pytest.mark.parametrize(
    ("port", "status", "message"),
    [
        ("eth1", 2, "dpdk:eth1 is not a DPDK device"),
        (",", 2, "is not a DPDK device"),
        ("net_af_packet0", 2, "write dpdk:net_af_packet0,iface=NAME"),
        ("net_af_packet0,iface=tx1", 2, "tx0"),
        ("net_nul0", 4, "check the name, or run: sudo apt install librte-net-nul"),
        ("net_null0,sise=64", 2, "cannot open dpdk:net_null0: the driver refused an argument"),
        ("net_af_packet0,iface=tx0,framesz=100", 2, "Invalid argument"),
        ("net_pcap0,tx_pcap=missing/out.pcap", 2, "Couldn't open missing/out.pcap"),
        ("net_memif0,socket=wire,bsise=9000", 2, "has no argument 'bsise'; use id, role, bsize"),
        ("net_virtio_user0,path=nobody", 4, "cannot open dpdk:net_virtio_user0: connect error"),
        ("net_memif0,socket=nobody", 4, "cannot start dpdk:net_memif0: Failed to connect"),
    ],
)
def test_a_bad_device_gets_one_line_with_its_cause(lab, port, status, message):
    assert message in refusal(lab, f"dpdk:{port}", status=status)


def test_frames_that_a_virtual_driver_would_discard_are_refused(lab):
    assert "2049 bytes" in refusal(lab, "dpdk:net_memif0", "size=2049", status=2)
    assert "3000 bytes" in refusal(lab, "dpdk:net_af_packet0,iface=tx0,framesz=2048", "size=3000", status=2)


def test_the_default_route_guard_sees_through_a_virtual_device(lab):
    lab.sh("ip address add 198.18.0.2/24 dev tx0; ip route add default via 198.18.0.1")
    assert "--force" in refusal(lab, "dpdk:net_af_packet0,iface=tx0", "count=1e8", status=2)
    assert lab.counters()["packets"] == 0


def test_dpdk_neither_speaks_nor_pins_the_main_thread(lab):
    sender = lab.start(PKTSMITH, "send", "-i", "dpdk:net_null0", "--quiet", "--json-lines", *NEVER)
    sender.stdout.readline()
    assert os.sched_getaffinity(sender.pid) == os.sched_getaffinity(0)
    sender.terminate()
    assert sender.communicate()[1] == ""


def test_a_file_of_signed_frames_is_received_through_net_pcap(lab):
    words = ["eth/ip/udp", "sign=yes", "size=60..40000:400", "payload=random", "count=1000", "rate=1G"]
    pktsmith("send", "-i", "file:signed.pcap", *words)
    # The longest of them come in chains of mbufs.
    done = lab.pktsmith("recv", "-i", "dpdk:net_pcap0,rx_pcap=signed.pcap", "--expect", 1000, "--json")
    got = json.loads(done.stdout)["rx"]
    assert (got["frames"], got["corrupted"], got["reordered"]) == (1000, 0, 0)


def test_what_net_af_packet_drops_is_not_blamed_on_the_link(lab):
    port = "dpdk:net_af_packet0,iface=rx0,framecnt=64"
    receiver = start_receiver(lab, port, "--expect", 1000, "--settle", "100ms")
    receiver.send_signal(signal.SIGSTOP)
    lab.pktsmith("send", "-i", "raw:tx0", "eth/ip/udp", "sign=yes", "count=1000")
    receiver.send_signal(signal.SIGCONT)
    got = last_report(receiver, status=3)["rx"]
    assert got["tester_drops"] == got["lost"] == 1000 - got["frames"] > 0


def test_a_sender_whose_peer_hangs_up_ends_with_totals(lab):
    receiver = start_receiver(
        lab, "dpdk:net_memif0,role=server,socket=wire", "--expect", 1000, "--settle", "60s"
    )
    sender = lab.start(PKTSMITH, "send", "-i", "dpdk:net_memif0,socket=wire", *BRIEF, "sign=yes", *NEVER)
    assert last_report(receiver)["rx"]["frames"] == 1000
    assert finish(sender, status=4)["tx"]["frames"] == 1000


def configured_folder(name):
    return re.search(rf'{name} "/(.*)"', (BUILD / "config.h").read_text())[1]


def install_under(root):
    """Where `meson install --destdir` puts the program and the module."""
    folders = [Path(root, configured_folder(name)) for name in ("PKS_BIN_DIR", "PKS_MODULE_DIR")]
    for folder in folders:
        folder.mkdir(parents=True)
    return [
        Path(shutil.copy(*pair)).absolute() for pair in zip((PKTSMITH, DPDK_MODULE), folders, strict=True)
    ]


def require_no_system_module():
    if Path("/", configured_folder("PKS_MODULE_DIR"), DPDK_MODULE.name).exists():
        pytest.skip("pktsmith is installed on this machine")


def test_the_module_moves_with_the_program_and_is_loaded_only_on_demand(lab):
    require_no_system_module()
    program, module = install_under("moved")
    assert json.loads(lab.run(program, "send", "-i", "dpdk:net_null0", *BRIEF).stdout)["tx"]["frames"] == 1000
    assert "librte" not in run("ldd", program).stdout
    module.unlink()
    assert "install pktsmith-dpdk" in refusal(lab, "dpdk:net_null0", status=4, program=[program])


def test_with_file_capabilities_the_caller_picks_no_module_and_no_arguments(lab):
    require_no_system_module()
    require(os.geteuid() == 0, "root, to set file capabilities")
    require_tool("setcap")
    if "libasan" in run("ldd", PKTSMITH).stdout:
        pytest.skip("the sanitizers do not run with file capabilities")
    with tempfile.TemporaryDirectory() as root:
        os.chmod(root, 0o755)
        program, _ = install_under(root)
        run("setcap", "cap_net_raw+p", program)
        as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", program]
        assert "is missing" in refusal(lab, "dpdk:net_null0", status=4, program=as_nobody)
        for port in ("dpdk:net_pcap0,tx_pcap=out.pcap", "dpdk:net_tap0", f"dpdk:{CARD},verbose=1"):
            assert "with file capabilities" in refusal(lab, port, status=4, program=as_nobody)


def make_up_a_card(lab, driver):
    """An XL710, on the only PCI bus that the lab can then see, in a host that has hugepages."""
    lab.sh(f"""
        mount -t tmpfs none /sys/bus/pci; mount -t tmpfs none /sys/kernel/mm
        mkdir -p /sys/bus/pci/devices/{CARD} /sys/kernel/mm/hugepages/hugepages-2048kB
        echo 1024 > /sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages
        cd /sys/bus/pci/devices/{CARD}
        echo 0x020000 > class; echo 0x8086 > vendor; echo 0x1583 > device
        ln -s ../../drivers/{driver} driver; ln -s ../../iommu_groups/7 iommu_group
    """)


def test_a_card_that_the_kernel_drives_gets_the_command_that_binds_it(lab):
    make_up_a_card(lab, "i40e")
    assert f"sudo dpdk-devbind.py --bind=vfio-pci {CARD}" in refusal(lab, "dpdk:03:00.0", status=4)
    assert CARD not in lab.pktsmith("ports").stdout


def test_a_card_is_opened_before_a_virtual_device_can_start_dpdk_without_hugepages(lab):
    make_up_a_card(lab, "i40e")
    done = lab.pktsmith("test", "--tx", "dpdk:net_nosuch0", "--rx", f"dpdk:{CARD}", status=4)
    assert CARD in done.stderr and "nosuch" not in done.stderr


def test_a_bound_card_is_listed_and_its_missing_driver_is_named(lab):
    make_up_a_card(lab, "uio_pci_generic")
    assert f"dpdk:{CARD}" in lab.pktsmith("ports").stdout
    plugins = next(Path("/usr/lib").glob("*/dpdk/pmds-*"), None)
    require(plugins, "Debian's DPDK")
    lab.sh(f"mount -t tmpfs none {plugins}; touch {plugins}/librte_mempool_ring.so")
    assert "sudo apt install librte-net-i40e" in refusal(lab, f"dpdk:{CARD}", status=4)


def test_when_dpdk_cannot_start_its_reason_is_one_line(lab):
    make_up_a_card(lab, "uio_pci_generic")
    assert re.match(rf"pktsmith: cannot .* dpdk:{CARD}: \w", refusal(lab, f"dpdk:{CARD}", status=4))


def test_two_devices_in_one_process(lab):
    ports = ["--tx", "dpdk:net_memif0,role=server,socket=wire", "--rx", "dpdk:net_memif1,socket=wire"]
    done = lab.pktsmith(
        "test",
        *ports,
        "--bidirectional",
        "--json",
        "eth/ip/udp",
        "rate=max",
        "count=5000",
        *WHATEVER_THE_RATE,
    )
    report = json.loads(done.stdout)
    assert report["tx"]["frames"] == report["rx"]["frames"] == 2 * 5000
