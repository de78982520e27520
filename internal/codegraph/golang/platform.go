package golang

import (
	"bytes"
	"go/build/constraint"
	"path"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

const (
	unixSystems      = "aix android darwin dragonfly freebsd hurd illumos ios linux netbsd openbsd solaris"
	operatingSystems = unixSystems + " js nacl plan9 wasip1 windows zos"
	architectures    = "386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x sparc64 wasm"
)

// platform is an assignment of build tags.
type platform struct {
	os, arch     string
	invertedTags string // space-separated tags whose default value is inverted
}

// getDefaultPlatform returns a constant, so that a trace is the same on every machine.
func getDefaultPlatform() platform { return platform{os: "linux", arch: "amd64"} }

func (p platform) satisfiesConstraint(expression constraint.Expr) bool {
	return expression == nil || expression.Eval(func(tag string) bool {
		isSet := tag == p.os || tag == p.arch || tag == "gc" || tag == "cgo" || strings.HasPrefix(tag, "go1.") ||
			tag == "unix" && source.ContainsWord(unixSystems, p.os)
		return isSet != source.ContainsWord(p.invertedTags, tag)
	})
}

// selectPlatform returns the platform that satisfies expression and differs least from the default.
func selectPlatform(expression constraint.Expr) platform {
	fallback := getDefaultPlatform()
	if fallback.satisfiesConstraint(expression) {
		return fallback
	}
	systems := []string{fallback.os, "windows", "darwin"}
	arches := []string{fallback.arch, "arm64"}
	tagSets := []string{""}
	expression.Eval(func(tag string) bool { // Eval visits every tag
		switch {
		case source.ContainsWord(operatingSystems, tag):
			systems = append(systems, tag)
		case source.ContainsWord(architectures, tag):
			arches = append(arches, tag)
		case tag != "unix" && len(tagSets) < 64:
			for _, tags := range tagSets {
				tagSets = append(tagSets, tags+" "+tag)
			}
		}
		return false
	})
	for _, invertedTags := range tagSets {
		for _, arch := range lists.Take(arches, 20) {
			for _, os := range lists.Take(systems, 20) {
				if candidate := (platform{os, arch, invertedTags}); candidate.satisfiesConstraint(expression) {
					return candidate
				}
			}
		}
	}
	return fallback
}

// parseConstraint combines the constraints of a file's name and its //go:build line. It returns nil if there are none.
func parseConstraint(location string, text []byte) (combined constraint.Expr) {
	addConstraint := func(expression constraint.Expr) {
		if combined != nil {
			expression = &constraint.AndExpr{X: combined, Y: expression}
		}
		combined = expression
	}
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte("package ")) {
			break
		}
		if bytes.HasPrefix(line, []byte("//go:build ")) {
			if expression, err := constraint.Parse(strings.TrimSpace(string(line))); err == nil {
				addConstraint(expression)
			}
		}
	}
	stem, _, _ := strings.Cut(path.Base(location), ".")
	suffixes := strings.Split(strings.TrimSuffix(stem, "_test"), "_")[1:]
	slices.Reverse(suffixes)
	for _, tags := range []string{architectures, operatingSystems} {
		if len(suffixes) > 0 && source.ContainsWord(tags, suffixes[0]) {
			addConstraint(&constraint.TagExpr{Tag: suffixes[0]})
			suffixes = suffixes[1:]
		}
	}
	return combined
}
