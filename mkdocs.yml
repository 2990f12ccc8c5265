site_name: tidyboost
site_description: tidymodels for Python
theme:
  name: readthedocs
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/
hooks:
  - docs/reference.py

nav:
  - Getting started: index.md
  - Porting from R: porting.md
  - Data and formulas: data.md
  - Models and workflows: models.md
  - Engines: engines.md
  - Recipes: recipes.md
  - Tuning and results: tuning.md
  - Checkpoints and clusters: jobs.md
  - Searching: searching.md
  - Workflow sets: workflow-sets.md
  - Ensembles: ensembles.md
  - Resampling: resampling.md
  - Parameters and grids: parameters.md
  - Metrics: metrics.md
  - Boosting rounds: rounds.md
  - Trees, forests and gbm: trees.md
  - Explaining a model: explaining.md
  - Calibration and thresholds: calibration.md
  - With scikit-learn: scikit-learn.md
  - Saving and loading: saving.md
  - API reference: reference.md

validation:
  omitted_files: warn
  anchors: warn

markdown_extensions:
  - toc:
      permalink: true
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: google
            extensions: ["docs/reference.py:Verbs"]
            inherited_members: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
