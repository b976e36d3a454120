"""`make demo` tells the story that it promises."""

import re

from harness import ROOT, run


def test_demo() -> None:
    output = run(ROOT / "test/demo").stdout
    assert re.findall(r"^ +(?:situation|ERROR) +(\w+)", output, re.MULTILINE) == [
        *("ready", "PT404", "running", "abandoned", "ready"),
        *("waiting", "PT409", "decided", "waiting", "waiting", "handed_off"),
    ]
    assert re.search(r'^ +checkpoint +{"compiled": 120}$', output, re.MULTILINE)
