- id: derive-check
  name: derive check
  description: Check each step of the mathematics in LaTeX, Markdown and notebooks
  entry: derive check
  language: python
  files: (?i)\.(tex|ltx|latex|rnw|md|markdown|qmd|rmd|myst|mdx|ipynb)$
  require_serial: true  # one run, so that a file that another inputs is reported once
