// Package formats tests the output formats, dismissals, git hooks and the GitHub Action through the built binary.
package formats
