"""What the site has beyond the Markdown files: the docstrings, and the sources that the pages link to."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[2]
OUTSIDE = re.compile(r"\]\(\.\./([\w./-]+?)/?(#[\w-]*)?\)")  # a link that leaves docs/
NAMES = re.compile(r"^\| (`.*?`) \|", re.MULTILINE)  # the first cell of a row of reference.md


def sections():
    """Give the title, the page and the public names of each section of reference.md."""
    for section in (ROOT / "docs" / "reference.md").read_text(encoding="utf-8").split("\n## ")[1:]:
        title = section.partition("\n")[0]
        page = f"api/{re.sub(r'[^a-z]+', '-', title.lower())}.md"
        yield title, page, re.findall(r"`([\w.]+)`", " ".join(NAMES.findall(section)))


def on_config(config):
    reference = next(each["Reference"] for each in config.nav if "Reference" in each)
    api = next(each for each in reference if isinstance(each, dict) and "Python API" in each)
    api["Python API"] = [{title: page} for title, page, _ in sections()]


def on_files(files, config):
    pages = {
        page: "\n\n".join([f"# {title}", *(f"::: uncurse.{name}" for name in names)])
        for title, page, names in sections()
    }
    links = (OUTSIDE.findall(file.content_string) for file in files.documentation_pages())
    for path in {"CHANGELOG.md", *(path for found in links for path, _ in found)}:
        pages |= source_pages(ROOT / path)
    for page, content in pages.items():
        files.append(File.generated(config, page, content=content))


def page_of(path):
    return f"source/{path.removesuffix('.md').replace('/', '-')}.md"


def source_pages(path):
    """Make a page of a file, or of a folder and of each of its scripts."""
    name = path.relative_to(ROOT).as_posix()
    if path.is_dir():
        scripts = sorted(path.glob("*.py"))
        listing = "".join(f"- [`{each.name}`](../{page_of(f'{name}/{each.name}')})\n" for each in scripts)
        pages = {page: text for each in scripts for page, text in source_pages(each).items()}
        return pages | {page_of(name): f"# {name}/\n\n{listing}"}
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".md":
        return {page_of(name): text.replace("](docs/", "](../")}
    heading = f"---\nsearch:\n  exclude: true\n---\n# `{name}`"
    return {page_of(name): f"{heading}\n\n````{path.suffix[1:]}\n{text}````\n"}


def on_page_markdown(markdown, page, **_):
    if page.file.generated_by:
        return markdown
    if page.file.src_uri == "reference.md":
        markdown = NAMES.sub(lambda cell: re.sub(r"`([\w.]+)`", r"[`\1`][uncurse.\1]", cell[0]), markdown)
    markdown = re.sub(r"^```python [\w ]+$", "```python", markdown, flags=re.MULTILINE)
    markdown = re.sub(r"^```text$", "```{.text .output}", markdown, flags=re.MULTILINE)
    return OUTSIDE.sub(lambda link: f"]({page_of(link[1])}{link[2] or ''})", markdown)
