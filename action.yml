name: EX review
description: Reviews a pull request with a language model, and posts the findings as review comments.

inputs:
  fail-on:
    description: The lowest severity that fails the job. One of critical, high, medium and low.
    default: high
  arguments:
    description: Additional arguments of "ex-mcp-server run precommit", one per line, such as --model=glm-5.3.
  github-token:
    description: The token that reviewdog posts with. It needs write access to pull requests.
    default: ${{ github.token }}
  version:
    description: The release to download, such as 1.2.3. The default is the tag in "uses".
  sha256:
    description: The expected SHA-256 of the release archive. The default is its entry in the release's SHA256SUMS.
  executable:
    description: The path of an installed ex-mcp-server. If it is set, no release is downloaded.
  releases-url:
    description: The URL that contains a directory for each release tag. The default is this action's repository.
  reviewdog-releases-url:
    description: The URL that contains a directory for each release tag of reviewdog.
    default: https://github.com/reviewdog/reviewdog/releases/download

outputs:
  completed:
    description: Is true if the review passed or has findings, and false if it failed or is inconclusive.
    value: ${{ steps.review.outputs.completed }}
  sarif-file:
    description: The path of the result as SARIF.
    value: ${{ steps.review.outputs.sarif-file }}
  markdown-file:
    description: The path of the result as Markdown.
    value: ${{ steps.review.outputs.markdown-file }}

# Expressions occur only in "env", because one in "run" would be parsed as shell code.
runs:
  using: composite
  steps:
    - id: install
      shell: bash
      env:
        ACTION_REF: ${{ github.action_ref }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_EXECUTABLE: ${{ inputs.executable }}
        INPUT_RELEASES_URL: ${{ inputs.releases-url }}
        INPUT_REVIEWDOG_RELEASES_URL: ${{ inputs.reviewdog-releases-url }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_VERSION: ${{ inputs.version }}
      run: bash "$GITHUB_ACTION_PATH/deploy/action/install.sh"
    - id: review
      shell: bash
      env:
        BASE_SHA: ${{ github.event.pull_request.base.sha }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        REVIEWDOG_EXECUTABLE: ${{ steps.install.outputs.reviewdog }}
        SERVER_EXECUTABLE: ${{ steps.install.outputs.server }}
      run: bash "$GITHUB_ACTION_PATH/deploy/action/review.sh"
