// Command secrets counts the redactions in the text files under directories, and measures throughput.
//
//	go run ./bench/secrets [-list] DIRECTORY...
//
// With -list, it prints each redacted line outside tests, so that it can be classified as a secret or a false redaction.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
)

var testPathPattern = regexp.MustCompile(`(?i)(^|[/.])(tests?|specs?|__tests__|testdata|fixtures|e2e)/|[._](test|spec)\.\w+$|(^|/)test_[^/]*$`)

// counts are the totals of a group of files.
type counts struct{ lines, redactions, findings int }

// A measurement is the result for one directory.
type measurement struct {
	application, tests counts
	byteCount          int
	duration           time.Duration
}

func main() {
	shouldList := flag.Bool("list", false, "print each redacted line outside tests")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("usage: secrets [-list] DIRECTORY...")
	}
	for _, directory := range flag.Args() {
		result, err := measureDirectory(directory, *shouldList)
		if err != nil {
			log.Fatalf("measure %s: %v", directory, err)
		}
		fmt.Printf("%s: outside tests %+v; in tests %+v; %.0f MB/s\n",
			directory, result.application, result.tests, float64(result.byteCount)/1e6/result.duration.Seconds())
	}
}

func measureDirectory(directory string, shouldList bool) (measurement, error) {
	var result measurement
	root := os.DirFS(directory)
	err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return filepath.SkipDir
		case !entry.Type().IsRegular() || secrets.IsCredentialFile(path):
			return nil
		}
		content, err := fs.ReadFile(root, path)
		if err == nil && utf8.Valid(content) && !bytes.Contains(content, []byte{0}) {
			result.addFile(path, string(content), shouldList)
		}
		return err
	})
	return result, err
}

func (m *measurement) addFile(path, content string, shouldList bool) {
	start := time.Now()
	_, hits := secrets.New().RedactFile(path, content)
	m.duration += time.Since(start)
	m.byteCount += len(content)

	group := &m.application
	if testPathPattern.MatchString(path) {
		group, shouldList = &m.tests, false
	}
	lines := strings.Split(strings.TrimSuffix(content, "\n"), "\n")
	group.lines += len(lines)
	group.redactions += len(hits)
	for _, hit := range hits {
		level := "uncertain"
		if !hit.Uncertain {
			level = "CERTAIN"
			group.findings++
		}
		if shouldList {
			fmt.Printf("%s %s %s:%d: %.160q\n", level, hit.Kind, path, hit.Line, strings.TrimSpace(lines[hit.Line-1]))
		}
	}
}
