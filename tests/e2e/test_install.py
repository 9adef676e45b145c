"""Installed copies: of this build, of a fresh clone, and from the Debian packages.

The slow two build the last commit, not the working tree."""

import re
import shutil
from pathlib import Path

import pytest
from support import BUILD, ROOT, require_tool, run

BUILD_TIMEOUT_S = 3600
MAIN_JOB = """
    command -v pktsmith
    pktsmith build eth/ip/udp -o a.pcap
    pktsmith send -i tx0 size=9000 eth/ip/udp ip.src=198.18.0.0/16 a.pcap "$0/udp-60.pcap" --count 3000 -q
    pktsmith run "$0/four-streams.plan" -i dpdk:net_null0 --link-speed 40G --count 100 -q
    cat /sys/class/net/rx0/statistics/rx_bytes
"""


def check_installed(prefix):
    done = run(prefix / "bin/pktsmith-lab", "sh", "-ec", MAIN_JOB, prefix / "share/pktsmith")
    lines = done.stdout.splitlines()
    assert (lines[0], lines[-1]) == (str(prefix / "bin/pktsmith"), "27000000")

    def names(folder, pattern):
        return {path.name.removesuffix(".gz") for path in folder.glob(pattern)}

    assert names(prefix, "share/pktsmith/*") == names(ROOT, "pcaps/*.p*")
    assert names(prefix, "share/man/man?/*") == names(ROOT, "man/*.[15]") | {"pktsmith-lab.1"}
    assert names(prefix, "share/doc/pktsmith/docs/*") == names(ROOT, "docs/*")
    assert (prefix / "share/bash-completion/completions/pktsmith").is_file()
    assert (prefix / "bin/packETHcli").samefile(prefix / "bin/pktsmith")


def test_this_build_runs_wherever_it_is_moved(tmp_path):
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", tmp_path / "staged")
    staged = next(tmp_path.glob("staged/**/bin/pktsmith")).parents[1]
    check_installed(staged.rename(tmp_path / "moved"))


@pytest.fixture
def clone():
    require_tool("git")
    run("git", "clone", ROOT.as_uri(), "clone")
    return Path("clone")


@pytest.mark.slow
def test_a_clone_installs_and_runs_with_its_source_gone(clone, tmp_path):
    run("meson", "setup", "build", "--prefix", tmp_path / "prefix", "-Dtests=false", cwd=clone)
    run("meson", "install", "-C", "build", cwd=clone, timeout=BUILD_TIMEOUT_S)
    shutil.rmtree(clone)
    check_installed(tmp_path / "prefix")


def pulled_in_by(*packages):
    """What apt would install on an empty system, recommendations included."""
    options = ["-o", "Dir::State::status=/dev/null", "-o", "APT::Install-Recommends=true"]
    done = run("apt-get", "install", "--simulate", *options, *packages)
    return re.findall(r"^Inst (\S+)", done.stdout, re.MULTILINE)


@pytest.mark.slow
def test_the_debian_packages(clone, tmp_path):
    require_tool("dh")
    require_tool("lintian")
    run("dpkg-buildpackage", "-b", "-uc", cwd=clone, timeout=BUILD_TIMEOUT_S)
    shutil.rmtree(clone)
    run("lintian", "--fail-on", "error", *tmp_path.glob("*.changes"), timeout=BUILD_TIMEOUT_S)
    packages = [next(tmp_path.glob(f"pktsmith{part}_*.deb")) for part in ("", "-gui", "-dpdk")]

    heavy = re.compile(r"libgtk|librte|dpdk")
    assert not any(map(heavy.match, pulled_in_by(packages[0])))
    assert {"libgtk-3-0", "dpdk"} <= set(pulled_in_by(*packages))

    for package in packages:
        run("dpkg-deb", "--extract", package, "root")
    check_installed(tmp_path / "root/usr")
    assert (tmp_path / "root/usr/bin/pktsmith-gui").is_file()
