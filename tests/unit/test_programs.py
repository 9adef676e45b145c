"""Runs each case of the C unit tests."""

from pathlib import Path

import pytest
from support import BUILD, require, run


def cases():
    for source in sorted(Path(__file__).parent.glob("test_*.c")):
        program = BUILD / "tests/unit" / source.stem
        for line in run(program, "-l").stdout.splitlines():
            if line.startswith("/"):
                yield pytest.param(program, line, id=line)


@pytest.mark.parametrize(("program", "case"), list(cases()))
def test_unit(program, case):
    (line,) = (
        line for line in run(program, "--tap", "-p", case).stdout.splitlines() if line.startswith("ok ")
    )
    name, _, reason = line.partition(" # SKIP ")
    assert name == f"ok 1 {case}"
    require(not reason.startswith("needs "), reason.removeprefix("needs "))
    if reason:
        pytest.skip(reason)
