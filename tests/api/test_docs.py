"""The manual: its samples run, its links lead somewhere, and it leaves out no name or setting."""

import re
from pathlib import Path

import pytest
from framework_support import require

import numba_rt as rt

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
@pytest.mark.slow
def test_samples_run_and_print_what_is_shown(request, python, page):
    script = "\n".join(blocks(page, "python"))
    if "import dpnp" in script:
        request.getfixturevalue("dpnp")
    for name in re.findall(r"^import (torch|jax)\b", script, re.MULTILINE):
        require(name)
    done = python(script)
    assert done.stderr == ""
    for shown in blocks(page, "text"):
        assert shown in done.stdout


@pytest.mark.parametrize("page", ["README.md", "docs/quick-start.md"])
@pytest.mark.slow
def test_the_first_samples_need_no_extra(python, page):
    without_dpctl = "import sys; sys.modules['dpctl'] = None"
    assert python("\n".join([without_dpctl, *blocks(ROOT / page, "python")])).stderr == ""


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?)\)", README.read_text(), re.MULTILINE)
    assert sorted(ROOT / page for page in listed) == PAGES[1:]


@pytest.mark.parametrize("module", [rt, rt.kernel_api, rt.types, rt.errors])
def test_every_public_name_is_mentioned(module):
    code = [span for page in PAGES for span in re.findall(r"`([^`]+)`", prose(page))]
    missing = set(module.__all__).difference(re.findall(r"\w+", " ".join(code)))
    assert not missing


def test_links_lead_somewhere():
    links = [
        (page.name, page.parent / file if file else page, anchor)
        for page in PAGES
        for file, anchor in re.findall(r"\]\(([\w./-]+\.md|)(?:#([\w-]+))?\)", prose(page))
    ]
    broken = [
        (source, target.name, anchor)
        for source, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert links and not broken


def test_each_setting_is_listed_once():
    sources = [*ROOT.glob("numba_rt/**/*.py"), *ROOT.glob("csrc/**/*.c")]
    read = re.compile(r'(?:environ\.get\(|environ\[|getenv\(|_switch\()"(NUMBA_RT_\w+)"')
    settings = {name for source in sources for name in read.findall(source.read_text())}
    listed = re.findall(r"NUMBA_RT_\w+", (ROOT / "docs/settings.md").read_text())
    assert sorted(listed) == sorted(settings)
