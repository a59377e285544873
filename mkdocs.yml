site_name: regomi
site_description: Mutual information and entropy, for tables as they come
strict: true
# So that the pages also open from a folder, with no server.
use_directory_urls: false
hooks: [.ci/manual.py]
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: [.ci/docstrings.py]
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            filters: ["!^_", "^__(init|call)__$"]
            members_order: __all__
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_source: false
            heading_level: 1
            show_root_heading: true

# The hook makes index.md of the README, and adds each page of docs/measurements/ to the last section.
nav:
  - Home: index.md
  - Guide:
      - install.md
      - tutorial.md
      - pitfalls.md
  - Tasks in depth:
      - report.md
      - compare.md
      - importance.md
      - selection.md
      - weights.md
      - scikit-learn.md
      - time-series.md
      - causal.md
      - robust-entropy.md
      - registration.md
      - command-line.md
      - plots.md
      - clusters.md
  - Methods:
      - citing.md
      - method.md
      - sets.md
      - significance.md
      - shapes.md
      - paper.md
      - graphs.md
      - tours.md
  - Reference:
      - reference.md
      - API:
          - regomi: api/regomi.md
          - regomi.series: api/series.md
          - regomi.causal: api/causal.md
          - regomi.sklearn: api/sklearn.md
          - regomi.graphs: api/graphs.md
          - regomi.images: api/images.md
          - regomi.plot: api/plot.md
      - architecture.md
  - Measurements:
      - accuracy.md
      - speed.md
      - measurements/calibration.md
