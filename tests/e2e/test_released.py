"""What the first release offered and stored. Its files in fixtures/release1 must never be edited."""

import csv
import json
import shlex
from pathlib import Path

import pytest
from support import ROOT, WHATEVER_THE_RATE, pktsmith

RELEASE = ROOT / "tests/fixtures/release1"
TESTS = ["test", "rfc2544", "y1564"]


def stored(command):
    return json.loads((RELEASE / f"{command}.json").read_text())


def test_its_commands_options_and_settings_are_still_taken():
    for command, *words in map(str.split, (RELEASE / "commands.txt").read_text().splitlines()):
        offered = "".join(pktsmith("complete", "--", command, start).stdout for start in ("--", "")).split()
        assert set(words) <= set(offered), command
        pktsmith(command, "--help")


def test_its_fields_are_still_there():
    layers = json.loads(pktsmith("fields", "--json").stdout)["layers"]
    names = {field["name"] for layer in layers for field in layer["fields"]}
    assert set((RELEASE / "fields.txt").read_text().split()) <= names


@pytest.mark.parametrize("command", TESTS)
def test_its_reports_open_whole(command):
    pktsmith("report", RELEASE / f"{command}.json", "-o", "page.html", "--csv", "now.csv")
    assert stored(command)["setup"]["command_line"] in Path("page.html").read_text()
    with open(RELEASE / f"{command}.csv") as then, open("now.csv") as now:
        for old, new in zip(csv.DictReader(then), csv.DictReader(now), strict=True):
            assert old.items() <= new.items()


def keys(value, path=""):
    """The doctor's findings are left out, as they depend on the host."""
    if isinstance(value, list):
        return {key for item in value for key in keys(item, path)}
    if isinstance(value, dict) and not path.endswith("findings"):
        return {path} | {key for name, item in value.items() for key in keys(item, f"{path}.{name}")}
    return set() if path.endswith("findings") else {path}


@pytest.mark.parametrize("command", [*TESTS, "send"])
def test_its_command_lines_give_every_key_that_they_gave(lab, command):
    old = stored(command)
    line = (
        old["setup"]["command_line"]
        if command in TESTS
        else "pktsmith send -i tx0 eth/ip/udp rate=1kpps count=20"
    )
    new = json.loads(lab.run(*shlex.split(line), "--json", *WHATEVER_THE_RATE).stdout)
    assert new["version"] == old["version"]
    assert keys(old) - keys(new) - {".warnings", ".reasons"} == set()
