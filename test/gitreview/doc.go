// Package gitreview tests reviews of files and git changes through the built binary.
package gitreview
