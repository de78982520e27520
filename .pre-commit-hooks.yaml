# Both hooks review the staged change once. They differ in how ex-mcp-server is installed.
- id: ex-review
  name: EX review
  description: Reviews the staged change with a language model. pre-commit builds ex-mcp-server once, with Go.
  language: golang
  entry: &entry ex-mcp-server run precommit --include-unstaged false --format text --quiet
  args: [--fail-on, high]
  pass_filenames: false
  # Without this, pre-commit skips a commit that only deletes files.
  always_run: true
  # Without this, pre-commit hides the findings below the gate's severity.
  verbose: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
- id: ex-review-system
  name: EX review
  description: Reviews the staged change with a language model, using the ex-mcp-server in PATH.
  language: system
  entry: *entry
  args: [--fail-on, high]
  pass_filenames: false
  always_run: true
  verbose: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
