# Copy to .pre-commit-config.yaml, and run "pre-commit install".
repos:
  # Replace these with the URL and a tag of your copy of the repository.
  - repo: https://github.com/OWNER/ex-mcp-server
    rev: v1.2.3
    hooks:
      # To use an installed ex-mcp-server instead of building one, use the id ex-review-system.
      - id: ex-review
        args: [--fail-on, high]
