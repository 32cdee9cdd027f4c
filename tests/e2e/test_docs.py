"""What the README and docs/ show is true: pipelines run as shown, and links lead somewhere."""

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


def write_sources(clpipe, page, folder):
    """Writes each C block of the page that starts `// NAME.cl`."""
    for _, source in FENCE.findall(page.read_text()):
        if named := re.match(r"// ([\w/.-]+\.cl)\n", source):
            clpipe.write(f"{folder}/{named[1]}", source)


def block_after(page, block):
    texts = [text for _, text in FENCE.findall(page.read_text())]
    return texts[texts.index(block) + 1]


@pytest.mark.parametrize("page, pipeline", blocks("yaml"))
def test_a_pipeline_runs(clpipe, page, pipeline):
    """It runs beside the project's kernels, and beside those of its page."""
    shutil.copytree(ROOT / "kernels", clpipe.folder / "kernels")
    shutil.copytree(ROOT / "kernels", clpipe.folder / "pipelines")
    (clpipe.folder / "pipelines/kernels").symlink_to("../kernels")
    write_sources(clpipe, page, "pipelines")
    clpipe.write("pipelines/p.yaml", pipeline)
    clpipe("test", "pipelines/p.yaml", "--update-golden").clean()


@pytest.mark.parametrize("page, pipeline", blocks("yaml fails"))
def test_a_failing_pipeline_gives_the_error_below_it(clpipe, page, pipeline):
    clpipe.write("p.yaml", pipeline)
    clpipe("test", "p.yaml").check(1, block_after(page, pipeline))


def test_the_readme_example_does_what_it_says(clpipe):
    readme = ROOT / "README.md"
    pipeline = next(text for language, text in FENCE.findall(readme.read_text()) if language == "yaml")
    write_sources(clpipe, readme, ".")
    clpipe.write("scale.yaml", pipeline)
    clpipe("run", "scale.yaml").clean("passed: 1 check")
    clpipe("test", "scale.yaml").clean("4 passed, 0 failed")

    kernel = clpipe.folder / "scale.cl"
    kernel.write_text(kernel.read_text().replace("if (i < count) ", ""))
    clpipe("run", "scale.yaml").check(2, block_after(readme, pipeline))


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
