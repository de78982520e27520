# Copy to .github/workflows/. It reviews each pull request, posts the findings as
# review comments, and fails on high severity or an inconclusive review.
name: Review

on: pull_request

permissions:
  contents: read
  pull-requests: write
  security-events: write # only for the last step

# A new push cancels the review of the previous one.
concurrency:
  group: review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    # Pull requests from forks get no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - id: review
        # Replace this with the repository and the tag of your release.
        uses: OWNER/ex-mcp-server@v1.2.3
        with:
          fail-on: high
        env:
          GLM_API_KEY: ${{ secrets.GLM_API_KEY }}
          EX_MAX_CALL_USD: "1"
      # Optional: also show the findings as code scanning alerts. The SARIF of
      # a review that did not complete would close alerts that are still open.
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && steps.review.outputs.completed == 'true' }}
        with:
          sarif_file: ${{ steps.review.outputs.sarif-file }}
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}
