#!/usr/bin/env bash
# The first step of action.yml. It downloads ex-mcp-server and reviewdog,
# verifies their checksums, and sets the step outputs "server" and "reviewdog".
set -euo pipefail

reviewdog_version=0.20.3

exit_with_error() {
	echo "error: $1" >&2
	exit 2
}

compute_sha256() {
	if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

download_file() {
	curl --fail --silent --show-error --location --retry 3 --max-time 300 --proto-redir '=https' --output "$2" --url "$1/$2" ||
		exit_with_error "cannot download $2; check the inputs version and releases-url, or set the input executable"
}

# extract_verified_archive RELEASE_URL ARCHIVE CHECKSUM_FILE [EXPECTED_SHA256]
extract_verified_archive() {
	local release_url=$1 archive=$2 checksum_file=$3 expected_sha256=${4:-} actual_sha256
	if [[ -z $expected_sha256 ]]; then
		download_file "$release_url" "$checksum_file"
		expected_sha256=$(awk -v archive="$archive" '$2 == archive { print $1 }' "$checksum_file")
		[[ -n $expected_sha256 ]] || exit_with_error "$checksum_file has no entry for $archive"
	fi
	download_file "$release_url" "$archive"
	actual_sha256=$(compute_sha256 "$archive")
	[[ $actual_sha256 == "$(tr A-F a-f <<<"$expected_sha256")" ]] ||
		exit_with_error "the SHA-256 of $archive is $actual_sha256, which is not the expected checksum"
	tar -xzf "$archive"
}

case $RUNNER_OS in
Linux) os=linux reviewdog_os=Linux ;;
macOS) os=darwin reviewdog_os=Darwin ;;
*) exit_with_error "the action does not support $RUNNER_OS; use a Linux or macOS runner" ;;
esac
case $RUNNER_ARCH in
X64) architecture=amd64 reviewdog_architecture=x86_64 ;;
ARM64) architecture=arm64 reviewdog_architecture=arm64 ;;
*) exit_with_error "the action does not support $RUNNER_ARCH; use an X64 or ARM64 runner" ;;
esac

install_directory=$(mktemp -d "$RUNNER_TEMP/ex-install.XXXXXX")
if [[ -n $INPUT_EXECUTABLE ]]; then
	if [[ $INPUT_EXECUTABLE == *$'\n'* ]] || ! server=$(type -P -- "$INPUT_EXECUTABLE"); then
		exit_with_error "the input executable is not the path of an executable file"
	fi
	cd "$install_directory"
else
	version=${INPUT_VERSION:-$ACTION_REF}
	version=${version#v}
	[[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] ||
		exit_with_error "the version is not of the form 1.2.3; use the action at a release tag, or set the input version"
	releases_url=${INPUT_RELEASES_URL:-$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download}
	archive_name=ex-mcp-server_${version}_${os}_$architecture
	cd "$install_directory"
	extract_verified_archive "$releases_url/v$version" "$archive_name.tar.gz" SHA256SUMS "$INPUT_SHA256"
	server=$install_directory/$archive_name/ex-mcp-server
fi
extract_verified_archive "$INPUT_REVIEWDOG_RELEASES_URL/v$reviewdog_version" \
	"reviewdog_${reviewdog_version}_${reviewdog_os}_$reviewdog_architecture.tar.gz" checksums.txt

printf 'server=%s\nreviewdog=%s\n' "$server" "$install_directory/reviewdog" >>"$GITHUB_OUTPUT"
