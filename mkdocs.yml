site_name: napari-coopcut
strict: true
use_directory_urls: false  # So that the built pages open from disk.
theme:
  name: readthedocs
  highlightjs: false  # It would be fetched from the network.
hooks: [tools/api_page.py]
markdown_extensions: [tables, pymdownx.superfences]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}  # tests/test_docstrings.py checks them.
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - Start:
      - index.md
      - install.md
  - Jobs:
      - jobs/cells.md
      - jobs/network.md
      - jobs/classes.md
      - jobs/volume.md
      - jobs/series.md
      - jobs/folder.md
  - Your own images:
      - painting.md
      - tools.md
      - correcting.md
      - objects.md
      - teaching.md
      - glossary.md
      - citing.md
  - Reference:
      - napari.md
      - measuring.md
      - folders.md
      - files.md
      - colour.md
      - priors.md
      - comparing.md
      - settings.md
      - api.md
      - limits.md
  - How it works:
      - method.md
      - networks.md
      - figures.md
      - code.md
