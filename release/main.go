// Command release builds the archives, the .mcpb bundles and their checksums.
// Run it from the repository's root:
//
//	go run ./release -version 1.2.3
package main

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

//go:embed manifest.json.tmpl
var manifestTemplate string

var allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

func main() {
	log.SetFlags(0)
	version := flag.String("version", "0.0.0-dev", "the release's semantic `version`")
	selectedTarget := flag.String("target", "", "build only this `os/arch`")
	outputDirectory := flag.String("out", "dist", "the output `directory`")
	if flag.Parse(); flag.NArg() > 0 {
		log.Fatalf("release: unexpected argument %q; see -help", flag.Arg(0))
	}
	if err := buildRelease(strings.TrimPrefix(*version, "v"), *selectedTarget, *outputDirectory); err != nil {
		log.Fatal("release: ", err)
	}
}

func buildRelease(version, selectedTarget, outputDirectory string) error {
	if !regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`).MatchString(version) {
		return fmt.Errorf("the version %q is not of the form 1.2.3 or 1.2.3-rc.1, which a bundle requires", version)
	}
	targets := allTargets
	if selectedTarget != "" {
		if !slices.Contains(allTargets, selectedTarget) {
			return fmt.Errorf("the target %q is not one of %s", selectedTarget, strings.Join(allTargets, ", "))
		}
		targets = []string{selectedTarget}
	}
	if _, err := os.Stat(mainPackage); err != nil {
		return fmt.Errorf("run this from the repository's root: %w", err)
	}
	if err := os.MkdirAll(outputDirectory, 0o755); err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, target := range targets {
		b := build{Version: version}
		b.OS, b.Arch, _ = strings.Cut(target, "/")
		artifacts, hasParsers, err := b.buildArtifacts()
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		for _, artifact := range artifacts {
			if err := os.WriteFile(filepath.Join(outputDirectory, artifact.name), artifact.data, artifact.mode); err != nil {
				return err
			}
			fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(artifact.data), artifact.name)
		}
		if hasParsers {
			fmt.Printf("%-14s with the tree-sitter parsers\n", target)
		} else {
			fmt.Printf("%-14s without the tree-sitter parsers, which need a native build with cgo\n", target)
		}
	}
	return os.WriteFile(filepath.Join(outputDirectory, "SHA256SUMS"), checksums.Bytes(), 0o644)
}

// buildArtifacts returns the archive and the bundle.
func (b build) buildArtifacts() (artifacts []file, hasParsers bool, err error) {
	program, hasParsers, err := b.compile()
	if err != nil {
		return nil, false, err
	}
	licenses, err := b.collectLicenses()
	if err != nil {
		return nil, false, err
	}
	var manifest bytes.Buffer
	if err := template.Must(template.New("").Parse(manifestTemplate)).Execute(&manifest, b); err != nil {
		return nil, false, err
	}
	files := append(licenses, program)
	name := fmt.Sprintf("ex-mcp-server_%s_%s_%s", b.Version, b.OS, b.Arch)

	pack, extension := packTarGz, ".tar.gz"
	if b.OS == "windows" {
		pack, extension = packZip, ".zip"
	}
	archive, err := pack(name, files)
	if err != nil {
		return nil, false, err
	}
	bundle, err := packZip("", append(files, newRegularFile("manifest.json", manifest.Bytes())))
	return []file{newRegularFile(name+extension, archive), newRegularFile(name+".mcpb", bundle)}, hasParsers, err
}
