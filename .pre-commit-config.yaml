# The tools come from .venv, so they have the versions that CI uses. `make hooks` sets this up.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types_or: [python, pyi]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^(tf_util|examples)/
        pass_filenames: false
      - id: imports
        name: import rule
        entry: .venv/bin/lint-imports
        language: system
        files: ^tf_util/
        pass_filenames: false
