site_name: agentnb
site_description: Pause a tool-calling agent, fork it, decide each branch differently, and compare.
strict: true
validation:
  omitted_files: warn
  anchors: warn
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - Start:
      - index.md
      - concepts.md
      - how-to.md
      - coming-from.md
  - Agents:
      - tools.md
      - state.md
      - files.md
      - shell.md
      - pauses.md
      - branches.md
      - failures.md
      - filters.md
      - sub-agents.md
      - processes.md
  - Models and data:
      - models.md
      - recording.md
      - mcp.md
      - frameworks.md
      - transcripts.md
      - log-formats.md
      - replay.md
  - Experiments:
      - studies.md
      - arms.md
      - metrics.md
      - reviewers.md
      - intervals.md
      - exploring.md
  - Looking:
      - views.md
      - store-table.md
      - judging.md
      - plots.md
      - frames.md
      - fold-lab.md
  - Reference:
      - api.md
      - limits.md
      - store.md
      - notebooks.md
      - performance.md
      - development.md
