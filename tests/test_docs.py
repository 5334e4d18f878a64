"""The manual's links and its list of settings. test_process.py runs its samples."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    links = [
        (page.name, page.parent / file if file else page, anchor)
        for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
        for file, anchor in re.findall(r"\]\(([\w./-]+\.md|)(?:#([\w-]+))?\)", prose(page))
    ]
    broken = [
        (source, target.name, anchor)
        for source, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert links and not broken


def test_each_setting_is_listed_once():
    sources = [*ROOT.glob("numba_rt/**/*.py"), *ROOT.glob("csrc/*.c")]
    read = re.compile(r'(?:environ\.get\(|environ\[|getenv\(|_switch\()"(NUMBA_RT_\w+)"')
    settings = {name for source in sources for name in read.findall(source.read_text())}
    listed = re.findall(r"NUMBA_RT_\w+", (ROOT / "docs/settings.md").read_text())
    assert sorted(listed) == sorted(settings)
