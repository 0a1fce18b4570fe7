- id: gradvet
  name: gradvet
  description: Reviews the gradient rules that a commit changes, without running them
  entry: gradvet review --staged
  language: python
  pass_filenames: false
  require_serial: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
  types_or: [python, c++, c, cuda, yaml]
