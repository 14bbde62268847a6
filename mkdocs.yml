site_name: uncurse
site_description: Nearest neighbours in any metric space, and what the curse of dimensionality does to your data
strict: true
use_directory_urls: false  # so that the pages also open from the disk
exclude_docs: |
  /tools/
  __pycache__/
hooks: [docs/tools/hooks.py]
extra_css: [manual.css]
watch: [src, CHANGELOG.md]

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - diagnose.md
      - dimension.md
      - treat.md
      - searching.md
      - recall.md
      - pivots.md
      - cleaning.md
      - clusters.md
      - saving.md
      - scale.md
      - recipes.md
      - moving.md
  - Reference:
      - reference.md
      - Python API: []  # the hook adds a page for each section of reference.md
      - metrics.md
      - cli.md
      - files.md
      - format.md
      - limits.md
      - benchmarks.md
      - source/CHANGELOG.md
  - How it works:
      - curse.md
      - vectors.md
      - specialists.md
      - bounds.md
      - approximate.md
      - estimating.md
  - Contributing:
      - developing.md
      - architecture.md
not_in_nav: /source/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the site fetches nothing from other hosts
  palette:
    primary: blue grey
  features: [navigation.sections, navigation.footer, content.code.copy]

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_section_style: list
            extensions: [docs/tools/docstrings.py]
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_root_heading: true
            show_source: false
