site_name: Dackel drauf!
use_directory_urls: false  # so that the site opens from the disk
theme:
  name: readthedocs
  highlightjs: false  # It would come from the network.
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/site_hooks.py]
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, train]
          options:
            docstring_options: {warn_missing_types: false}
            docstring_section_style: list
            extensions: [docs/site_docstrings.py]
            filters: ["!^_", "!^model_"]
            members_order: alphabetical
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_toc_entry: false
            show_source: false
            heading_level: 2
