"""What the README and docs/ show is true: pipelines validate, and links lead somewhere."""

import json
import re
import shutil
import textwrap

import pytest
import yaml
from conftest import ROOT

PAGES = sorted([*ROOT.glob("README.md"), *(ROOT / "docs").rglob("*.md")])
FENCE = re.compile(r"(?ms)^ *```([^\n]*)\n(.*?)^ *```$")


def blocks(language):
    """Each block with that language after its fence, and the page that it is on."""
    for page in PAGES:
        text = page.read_text()
        for block in FENCE.finditer(text):
            if block[1] == language:
                place = f"{page.relative_to(ROOT)}:{text.count(chr(10), 0, block.start()) + 1}"
                yield pytest.param(page, textwrap.dedent(block[2]), id=place)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCE.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page, pipeline", blocks("yaml"))
def test_a_pipeline_runs(clpipe, page, pipeline):
    """It runs beside the project's kernels, and beside each C block of its page that starts `// NAME.cl`."""
    shutil.copytree(ROOT / "kernels", clpipe.folder / "kernels")
    shutil.copytree(ROOT / "kernels", clpipe.folder / "pipelines")
    (clpipe.folder / "pipelines/kernels").symlink_to("../kernels")
    for _, source in FENCE.findall(page.read_text()):
        if named := re.match(r"// ([\w/.-]+\.cl)\n", source):
            clpipe.write(f"pipelines/{named[1]}", source)
    clpipe.write("pipelines/p.yaml", pipeline)
    clpipe("test", "pipelines/p.yaml", "--update-golden").clean()


@pytest.mark.parametrize("page, fragment", blocks("yaml fragment"))
def test_a_fragment_is_yaml(page, fragment):
    assert yaml.safe_load(fragment) is not None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_format_page_names_every_key():
    schema = json.loads((ROOT / "schemas/pipeline.schema.json").read_text())
    keys = {key for part in [schema, *schema["definitions"].values()] for key in part.get("properties", [])}
    text = (ROOT / "docs/format.md").read_text()
    assert [key for key in keys if not re.search(rf"[`{{ ]{re.escape(key)}[`:]", text)] == []
