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
  - Automatic models: auto-ml.md
  - From a CSV file to a service: command-line.md
  - Porting from R: porting.md
  - Data:
      - Data and formulas: data.md
      - Resampling: resampling.md
      - Recipes: recipes.md
      - Recipe steps: steps.md
      - Free text: text.md
      - Automatic recipes: auto-recipe.md
  - Models:
      - Models and workflows: models.md
      - Engines: engines.md
      - xgboost, LightGBM and CatBoost: boosting.md
      - Trees, forests and gbm: trees.md
      - Discriminant analysis and naive Bayes: discriminant.md
      - Cubist rules: cubist.md
      - MARS: mars.md
      - Ensembles: ensembles.md
  - Other outcomes:
      - Counts and exposure: counts.md
      - Quantile regression: quantiles.md
      - Survival times: survival.md
      - Forecasting: forecasting.md
  - Tuning:
      - Tuning and results: tuning.md
      - Parameters and grids: parameters.md
      - Metrics: metrics.md
      - Boosting rounds: rounds.md
      - Searching: searching.md
      - Workflow sets: workflow-sets.md
      - Comparing models: comparing.md
      - Checkpoints and clusters: jobs.md
  - Using a model:
      - Explaining a model: explaining.md
      - Calibration and thresholds: calibration.md
      - Prediction intervals: intervals.md
      - Plots: plots.md
      - Saving and loading: saving.md
      - Serving and MLflow: serving.md
      - Exporting to ONNX: onnx.md
      - With scikit-learn: scikit-learn.md
  - Extending tidyboost: extending.md
  - The project:
      - Benchmarks: benchmarks.md
      - Architecture: architecture.md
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
            docstring_options:
              warnings: false
              returns_multiple_items: false
              returns_named_value: false
            extensions: ["docs/reference.py:AsInHelp"]
            inherited_members: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
