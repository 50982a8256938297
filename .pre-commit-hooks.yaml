- id: derive-check
  name: derive check
  description: Check each step of the mathematics in LaTeX, Markdown and notebooks
  entry: derive check
  language: python
  files: (?i)\.(tex|ltx|rnw|md|markdown|qmd|rmd|ipynb)$
  require_serial: true  # one run, so that a file that another inputs is reported once
