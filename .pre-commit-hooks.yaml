- id: gradvet
  name: gradvet
  description: Reviews the gradient rules that a commit changes, without running them
  entry: gradvet review --staged
  language: python
  # A commit that only deletes a helper passes no file.
  always_run: true
  require_serial: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
  types_or: [python, c++, c, cuda, yaml, jupyter, cython]
