"""The docs' pages, and the examples in them."""

import re

from tests.support.programs import CHECKOUT

PAGES = [CHECKOUT / "README.md", CHECKOUT / "SECURITY.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def scripts_in(page):
    """Its shell blocks, and what is typed in its console blocks."""
    typed = ("\n".join(re.findall(r"(?m)^\$ (.*)", block)) for block in blocks(page, "console"))
    return [*blocks(page, "sh"), *typed]


def anchors_in(page):
    """What a link may have after its `#`: each heading, spelled as GitHub does."""
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
