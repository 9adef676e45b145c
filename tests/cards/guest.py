"""A QEMU guest whose two cards, a0 and b0, are wired to each other and to nothing else.

It runs real drivers under software emulation, and QEMU's own pcap of the wire is the witness."""

import json
import os
import shlex
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path

from support import PKTSMITH, require_tool

from cards.kernel import Kernel

TIMEOUT_S = 300
SNAP_BYTES = 128
# For each kernel driver, QEMU's device.
MODELS = {
    "e1000e": "e1000e",
    "virtio_net": "virtio-net-pci,disable-legacy=on,iommu_platform=on",
    "vmxnet3": "vmxnet3",
}
PCI = {"a0": "0000:00:10.0", "b0": "0000:00:18.0"}
MACS = {"a0": "02:00:00:00:00:01", "b0": "02:00:00:00:00:02"}
KERNEL_OPTIONS = "console=ttyS0 quiet panic=-1 mitigations=off intel_iommu=on iommu=pt tsc=reliable"


class Job:
    """A shell script that is running in the guest."""

    def __init__(self, guest, number, script):
        self.guest, self.number, self.script = guest, number, script

    def read(self, ending):
        path = self.guest.shared / f"{self.number}.{ending}"
        return path.read_text() if path.exists() else ""

    def await_output(self, text):
        self.guest.wait_for(lambda: text in self.read("out") or self.read("status"), self.script)
        assert text in self.read("out"), self.read("err")

    def signal(self, name):
        self.guest.sh(f"kill -{name} {self.read('pid')}")

    def finish(self, status=0):
        """Checks the exit status, unless that is None and the caller does."""
        self.guest.wait_for(lambda: self.read("status"), self.script)
        done = subprocess.CompletedProcess(
            self.script, int(self.read("status")), self.read("out"), self.read("err")
        )
        output = done.stderr + done.stdout
        assert status in (None, done.returncode), f"{self.script}: exit {done.returncode}: {output}"
        return done


class Guest:
    def __init__(self, driver, device_options=""):
        require_tool("qemu-system-x86_64")
        kernel = Kernel()
        self.driver, self.jobs, self.layout = driver, [], None
        self.scratch = tempfile.TemporaryDirectory(prefix="pktsmith-guest-")
        self.folder = Path(self.scratch.name)
        self.shared = self.folder / "shared"  # the working folder of the guest's commands
        self.shared.mkdir()
        self.wire_offset = 24
        kernel.write_initrd(self.folder / "initrd")
        self.serial, far_serial = socket.socketpair()
        monitor, far_monitor = socket.socketpair()
        fds = [far_serial.fileno(), far_monitor.fileno()]
        alone = ["unshare", "-n" if os.geteuid() == 0 else "-rn", "setpriv", "--pdeathsig", "KILL"]
        with far_serial, far_monitor, (self.folder / "qemu.log").open("w") as log:
            command = [*alone, *self.qemu_command(kernel, MODELS[driver] + device_options, *fds)]
            self.qemu = subprocess.Popen(command, cwd=self.folder, pass_fds=fds, stdout=log, stderr=log)
        monitor.settimeout(TIMEOUT_S)
        self.monitor = monitor.makefile("rw")
        try:
            self.wait_for((self.shared / "ready").exists, "the boot")
            self.ask_qemu("qmp_capabilities")
        except BaseException:
            self.close()
            raise

    @staticmethod
    def qemu_command(kernel, device, serial_fd, monitor_fd):
        words = f"""qemu-system-x86_64 -accel tcg -cpu max -machine q35 -smp 2 -m 3G -nodefaults -nic none
            -display none -no-reboot -device intel-iommu,intremap=on,aw-bits=48 -initrd initrd
            -serial file:console.log -chardev socket,id=jobs,fd={serial_fd} -serial chardev:jobs
            -chardev socket,id=monitor,fd={monitor_fd} -mon monitor,mode=control
            -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap
            -virtfs local,path=shared,mount_tag=shared,security_model=none""".split()
        for card, address in PCI.items():
            words += ["-netdev", f"hubport,id=wire-{card},hubid=0", "-device"]
            words += [f"{device},id={card},netdev=wire-{card},mac={MACS[card]},addr={address[8:]},romfile="]
        words += ["-object", f"filter-dump,id=dump,netdev=wire-a0,file=wire.pcap,maxlen={SNAP_BYTES}"]
        return [*words, "-kernel", kernel.image, "-append", KERNEL_OPTIONS]

    def close(self):
        self.qemu.kill()
        self.qemu.wait()
        self.serial.close()
        self.scratch.cleanup()

    def wait_for(self, condition, what="a condition"):
        deadline = time.monotonic() + TIMEOUT_S
        while not condition():
            if self.qemu.poll() is not None or time.monotonic() > deadline:
                logs = "".join(path.read_text(errors="replace")[-3000:] for path in self.folder.glob("*.log"))
                raise AssertionError(f"the guest did not finish {what}\n{logs}")
            time.sleep(0.02)

    def ask_qemu(self, command, **arguments):
        print(json.dumps({"execute": command, "arguments": arguments}), file=self.monitor, flush=True)
        while not (answer := json.loads(self.monitor.readline())).keys() & {"return", "error"}:
            pass
        assert "return" in answer, answer

    def set_cable(self, is_plugged):
        for card in PCI:
            self.ask_qemu("set_link", name=card, up=is_plugged)

    def start_sh(self, script):
        job = Job(self, len(self.jobs), script)
        self.jobs.append(job)
        (self.shared / f"{job.number}.sh").write_text(script)
        self.serial.sendall(b"%d\n" % job.number)
        return job

    def sh(self, script, status=0):
        return self.start_sh(script).finish(status)

    def start(self, *arguments, before=()):
        """Starts pktsmith, behind the words `before`."""
        sanitizers = [f"{name}={os.environ[name]}" for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS")]
        words = ["exec", "env", *sanitizers, *before, PKTSMITH, *arguments]
        return self.start_sh(shlex.join(map(str, words)))

    def pktsmith(self, *arguments, status=0, before=()):
        return self.start(*arguments, before=before).finish(status)

    def end_jobs(self):
        for job in [job for job in self.jobs if not job.read("status")]:
            self.sh(f"kill -KILL {job.read('pid')}", status=None)
            job.finish(status=None)

    def ports(self, kind, mtu=1500, tells_of_lost_link=False):
        """Readies both cards as raw, xdp, bare or dpdk ports, and gives their names. The wire is empty."""
        # QEMU's e1000e tells of no lost link by MSI-X.
        has_msi = not (tells_of_lost_link and self.driver == "e1000e")
        layout = ("vfio-pci", 0, True) if kind == "dpdk" else (self.driver, mtu, has_msi)
        if layout != self.layout:
            self.layout = None
            self.bind(*layout)
            self.layout = layout
        if kind != "dpdk":
            self.await_carrier()
        self.wire()
        if kind == "dpdk":
            return [f"dpdk:{address}" for address in PCI.values()]
        return [card if kind == "bare" else f"{kind}:{card}" for card in PCI]

    def bind(self, driver, mtu, has_msi=True):
        """Unbinding also gives a card its default settings back."""
        pci_driver = "virtio-pci" if driver == "virtio_net" else driver
        script = f"modprobe {driver}\necho {384 if driver == 'vfio-pci' else 0} >/proc/sys/vm/nr_hugepages\n"
        for card, address in PCI.items():
            script += f"""cd /sys/bus/pci/devices/{address}
                [ ! -e driver ] || echo {address} >driver/unbind
                echo {pci_driver} >driver_override
                echo {int(has_msi)} >msi_bus
                echo {address} >/sys/bus/pci/drivers_probe
                """
            if mtu:
                script += f"""shopt -s nullglob; found=(net/* virtio*/net/*)
                    ip link set "${{found##*/}}" name {card} mtu {mtu} up
                    """
        self.sh(script)

    def await_carrier(self):
        states = " ".join(f"/sys/class/net/{card}/operstate" for card in PCI)
        self.wait_for(lambda: "down" not in self.sh(f"cat {states}").stdout, "finding its carrier")

    def wire(self):
        """[(size, first bytes)] of the frames that crossed the cable, either way, since the last call."""
        with (self.folder / "wire.pcap").open("rb") as dump:
            dump.seek(self.wire_offset)
            data = dump.read()
        frames, at = [], 0
        while at + 16 <= len(data):
            captured, size = struct.unpack_from("<II", data, at + 8)
            if at + 16 + captured > len(data):
                break
            frames.append((size, data[at + 16 : at + 16 + captured]))
            at += 16 + captured
        self.wire_offset += at
        return frames
