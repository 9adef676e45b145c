"""The guests' kernel: a Debian package that is downloaded and unpacked, never installed."""

import fcntl
import os
import re
import shutil
from pathlib import Path

from support import require, require_tool, run

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pktsmith"
BOOT_MODULES = ["virtio_pci", "9pnet_virtio", "9p", "overlay"]


def newest_package():
    names = run("apt-cache", "pkgnames", "linux-image-").stdout.split()
    names = [name for name in names if re.fullmatch(r"linux-image-\d+\.\d+\.\d+[-+]\w*\d-amd64", name)]
    require(names, "a Debian kernel package for amd64 (apt-get update)")
    return max(names, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])


class Kernel:
    def __init__(self):
        for tool in ("apt-get", "modprobe"):
            require_tool(tool)
        self.package = os.environ.get("PKS_GUEST_KERNEL") or newest_package()
        self.version = self.package.removeprefix("linux-image-")
        self.folder = CACHE / self.package
        self.image = self.folder / f"boot/vmlinuz-{self.version}"
        self.modules = self.folder / "lib/modules" / self.version
        CACHE.mkdir(parents=True, exist_ok=True)
        with (CACHE / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (self.folder / "ready").exists():
                self.unpack()

    def unpack(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        download = ["apt-get", "-qq", "download", self.package, "busybox-static"]
        done = run(*download, cwd=self.folder, status=None, timeout=900)
        require(done.returncode == 0, f"to download {self.package}: {done.stderr}")
        for archive in self.folder.glob("*.deb"):
            run("dpkg", "-x", archive, self.folder, timeout=900)
            archive.unlink()
        if not self.modules.exists():
            self.modules.parent.parent.mkdir(exist_ok=True)
            self.modules.parent.symlink_to("../usr/lib/modules")
        run("depmod", "-b", self.folder, self.version, timeout=900)
        (self.folder / "ready").touch()

    def write_initrd(self, path):
        """Busybox, `init` and the modules that it needs to reach this machine's files."""
        tree = path.with_suffix(".tree")
        (tree / "modules").mkdir(parents=True)
        shutil.copy(self.folder / "bin/busybox", tree)
        for script in ("init", "serve"):
            shutil.copy(Path(__file__).with_name(script), tree)
        listing = run(
            "modprobe", "-d", self.folder, "-S", self.version, "-a", "--show-depends", *BOOT_MODULES
        )
        for rank, module in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", listing.stdout, re.M))):
            (tree / f"modules/{rank:02}.ko").write_bytes(run("xz", "-dcf", module, text=False).stdout)
        (tree / "kernel-modules").symlink_to(self.modules)
        path.write_bytes(run("sh", "-c", "find . | ./busybox cpio -o -H newc", cwd=tree, text=False).stdout)
        shutil.rmtree(tree)
