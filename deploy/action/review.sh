#!/usr/bin/env bash
# The second step of action.yml. It reviews the pull request once, writes the job summary,
# posts the findings with reviewdog, and exits with the review's exit code.
set -euo pipefail

exit_with_error() {
	echo "error: $1" >&2
	exit 2
}

# Only reviewdog receives the token.
github_token=$INPUT_GITHUB_TOKEN
unset INPUT_GITHUB_TOKEN

[[ -n $BASE_SHA && -n $HEAD_SHA ]] || exit_with_error "the action requires a pull_request event"
# The default checkout is a merge commit, whose line numbers can differ from the pull request's.
[[ $(git rev-parse HEAD) == "$HEAD_SHA" ]] ||
	exit_with_error "HEAD is not the pull request's head; in actions/checkout, set ref to github.event.pull_request.head.sha"
git merge-base "$BASE_SHA" HEAD >/dev/null ||
	exit_with_error "the checkout does not contain the merge base; in actions/checkout, set fetch-depth to 0"

result_directory=$(mktemp -d "$RUNNER_TEMP/ex-review.XXXXXX")
arguments=(run precommit)
while read -r argument; do
	if [[ -n $argument ]]; then arguments+=("$argument"); fi
done < <(tr -d '\r' <<<"$INPUT_ARGUMENTS")
# Files that earlier steps created or changed are not part of the pull request.
arguments+=("--compare-to=$BASE_SHA" --include-staged=false --include-unstaged=false "--fail-on=$INPUT_FAIL_ON" --format=text)
for format in rdjson markdown sarif; do
	arguments+=("--output=$format=$result_directory/review.$format")
done

exit_code=0
"$SERVER_EXECUTABLE" "${arguments[@]}" || exit_code=$?

if [[ -f $result_directory/review.markdown ]]; then
	cat "$result_directory/review.markdown" >>"$GITHUB_STEP_SUMMARY"
	printf 'sarif-file=%s\nmarkdown-file=%s\n' "$result_directory/review.sarif" "$result_directory/review.markdown" >>"$GITHUB_OUTPUT"
fi
if ((exit_code > 1)); then
	# reviewdog deletes its earlier comments that a result does not contain, so it must not receive this one.
	echo "completed=false" >>"$GITHUB_OUTPUT"
	exit "$exit_code"
fi
echo "completed=true" >>"$GITHUB_OUTPUT"

# Without nofilter, reviewdog would omit a finding that fails the gate but is not on an added line.
REVIEWDOG_GITHUB_API_TOKEN=$github_token "$REVIEWDOG_EXECUTABLE" -f=rdjson -name=ex-mcp-server \
	-reporter=github-pr-review -filter-mode=nofilter -fail-level=none <"$result_directory/review.rdjson" ||
	exit_with_error "reviewdog could not post the findings; the job summary contains them"
exit "$exit_code"
