"""The pages of the manual."""

import re
from pathlib import Path

from harness import ROOT

PAGES = [*ROOT.glob("README.md")] + sorted(
    page for page in (ROOT / "docs").rglob("*.md") if "node_modules" not in page.parts
)


def prose(page: Path) -> str:
    """Return a page without its fenced blocks."""
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """Return the fragments by which links name the headings of a page."""
    headings = re.findall(r"(?m)^#+ (.*)$", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
