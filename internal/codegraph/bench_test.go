package codegraph

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func loadStandardLibrary(b *testing.B, directory string) Tree {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Skip(err)
	}
	tree := Tree{Read: func(file File) ([]byte, error) {
		text, err := os.ReadFile(file.AbsolutePath)
		if bytes.IndexByte(text, 0) >= 0 {
			return nil, ErrNotText
		}
		return text, err
	}}
	err = filepath.Walk(filepath.Join(strings.TrimSpace(string(root)), "src", directory), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			tree.Files = append(tree.Files, File{Path: filepath.ToSlash(path), AbsolutePath: path, Size: info.Size(), ModTime: info.ModTime()})
		}
		return err
	})
	if err != nil {
		b.Skip(err)
	}
	return tree
}

func BenchmarkCallers(b *testing.B) {
	for _, benchmark := range []struct{ name, directory, target string }{
		{"http", "net/http", "http.NewRequest"},
		{"std/function", "", "strings.TrimSpace"},
		{"std/method", "", "bytes.Buffer.String"},
	} {
		for _, state := range []string{"cold", "warm"} {
			b.Run(benchmark.name+"/"+state, func(b *testing.B) {
				tree, index := loadStandardLibrary(b, benchmark.directory), New()
				runTrace := func() {
					if _, err := index.Trace(b.Context(), tree, Query{Target: benchmark.target, Direction: "callers"}); err != nil {
						b.Fatal(err)
					}
				}
				if state == "warm" {
					runTrace()
				}
				for b.Loop() {
					if state == "cold" {
						index = New()
					}
					runTrace()
				}
			})
		}
	}
}
