"""The code that records outcomes cannot even name the controller."""

import re
from pathlib import Path

import pytest

from harness import ROOT

SOURCE = ROOT / "src"
CONTROLLER = SOURCE / "engine/controller.h"
RECORDERS = ["api/resume.c", "api/decide.c", "api/record.c", "engine/record.c"]
RECORDING_CALLS = ["resume", "decide", "force_resume", "signal", "amend", "reconcile"]


def included_by(path: Path) -> set[Path]:
    """Return the project's headers that a file includes, directly or not."""
    found: set[Path] = set()
    pending = [path]
    while pending:
        current = pending.pop()
        for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', current.read_text(), re.M):
            for header in ((current.parent / name).resolve(), SOURCE / name):
                if header.exists() and header not in found:
                    found.add(header)
                    pending.append(header)
    return found


@pytest.mark.parametrize("recorder", RECORDERS)
def test_a_recorder_does_not_include_the_controller(recorder: str) -> None:
    assert CONTROLLER not in included_by(SOURCE / recorder)


def test_the_search_finds_the_controller_where_it_is_used() -> None:
    assert CONTROLLER in included_by(SOURCE / "engine/controller.c")


@pytest.mark.parametrize("call", RECORDING_CALLS)
def test_a_recording_call_is_defined_in_a_recorder(call: str) -> None:
    definition = re.compile(rf"^(\w+\()?wf_{call}\b", re.M)
    assert any(definition.search((SOURCE / name).read_text()) for name in RECORDERS)
