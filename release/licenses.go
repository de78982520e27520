package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// collectLicenses returns the project's license and notice, and the licenses of Go and of every linked module.
func (b build) collectLicenses() ([]file, error) {
	root, err := b.runGo("env", "GOROOT")
	if err != nil {
		return nil, err
	}
	moduleList, err := b.runGo("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}", mainPackage)
	if err != nil {
		return nil, err
	}
	goLicense, err := os.ReadFile(filepath.Join(root, "LICENSE"))
	if err != nil {
		return nil, err
	}
	texts := "This program includes the following. To get a module's source, run: go mod download -json MODULE@VERSION\n" +
		formatSection("The Go standard library", goLicense)
	for _, line := range slices.Compact(slices.Sorted(strings.SplitSeq(moduleList, "\n"))) {
		module, moduleDirectory, _ := strings.Cut(line, " ")
		text, err := readModuleLicenses(module, os.DirFS(moduleDirectory))
		if err != nil {
			return nil, err
		}
		texts += text
	}
	files := []file{newRegularFile("THIRD_PARTY_LICENSES.txt", []byte(texts))}
	for _, name := range []string{"LICENSE", "NOTICE"} {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, newRegularFile(name, data))
	}
	return files, nil
}

// readModuleLicenses searches the entire module, because bundled C code has its own licenses.
func readModuleLicenses(module string, tree fs.FS) (texts string, err error) {
	fileNamePattern := regexp.MustCompile(`(?i)^([\w-]*licen[cs]e[\w-]*|copying|copyright|notice|patents)(\.txt|\.md)?$`)
	err = fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == "testdata":
			return fs.SkipDir
		case entry.IsDir() || !fileNamePattern.MatchString(entry.Name()):
			return nil
		}
		text, err := fs.ReadFile(tree, path)
		texts += formatSection(module+": "+path, text)
		return err
	})
	if err == nil && texts == "" {
		err = fmt.Errorf("%s has no license file, so it cannot be distributed", module)
	}
	return texts, err
}

func formatSection(title string, text []byte) string {
	return fmt.Sprintf("\n======== %s ========\n\n%s\n", title, text)
}
