package main

import (
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

// meanFileBytes makes 20 files 191 KB, as in PAL's baseline.
const meanFileBytes = 9550

// An input is a git repository with pending changes.
type input struct {
	dir   string
	files []string
	bytes int
}

var goSources = sync.OnceValue(func() (sources [][]byte) {
	root := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	checkError(filepath.WalkDir(filepath.Join(root, "src")+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "testdata" {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(path, ".go") && must(entry.Info()).Size() < 2*meanFileBytes {
			// The server would omit a generated file from a directory.
			if source := must(os.ReadFile(path)); utf8.Valid(source) && workspace.ClassifyFile(path, string(source), false) == "" {
				sources = append(sources, source)
			}
		}
		return err
	}))
	return sources
})

// createSourceRepository returns a repository with n files of Go's standard library, each with a function added since the last commit.
func (f *fixture) createSourceRepository(n int) input {
	sources, next, total := goSources(), 0, 0
	return f.createRepository(fmt.Sprint("sources", n), n, n, func(i int) []byte {
		for ; ; next++ { // find a file that keeps the mean size near meanFileBytes
			source := sources[next%len(sources)]
			if deviation := total + len(source) - (i+1)*meanFileBytes; max(deviation, -deviation) < meanFileBytes/3 {
				next, total = next+1, total+len(source)
				return source
			}
		}
	})
}

// createMonorepo returns a repository with n small Go files. The first is modified, and the second calls it.
func (f *fixture) createMonorepo(n int) input {
	return f.createRepository(fmt.Sprint("monorepo", n), n, 1, func(i int) []byte {
		switch i {
		case 0:
			return []byte("package p0\n\nfunc Needle() {}\n")
		case 1:
			return []byte("package p0\n\nfunc Thread() { Needle() }\n")
		}
		return fmt.Appendf(nil, "package p%d\n\n// Sum%[2]d adds.\nfunc Sum%[2]d(a, b int) int {\n\treturn a + b + %[2]d\n}\n", i/50, i)
	})
}

func (f *fixture) getInputsDir() string { return filepath.Join(f.tempDir, "inputs") }

func (f *fixture) createRepository(name string, files, changed int, content func(i int) []byte) input {
	if in, exists := f.inputs[name]; exists {
		return in
	}
	log.Println("creating", name)
	in := input{dir: filepath.Join(f.getInputsDir(), name)}
	// Git rereads any file whose mtime is not older than the index.
	earlier := time.Now().Add(-time.Hour)
	write := func(path string, data []byte) {
		checkError(os.MkdirAll(filepath.Dir(path), 0o700))
		checkError(os.WriteFile(path, data, 0o600))
		checkError(os.Chtimes(path, earlier, earlier))
	}
	for i := range files {
		path, data := filepath.Join(in.dir, fmt.Sprint("p", i/50), fmt.Sprint("f", i, ".go")), content(i)
		write(path, data)
		in.files, in.bytes = append(in.files, path), in.bytes+len(data)
	}
	for _, command := range []string{"init -q", "-c core.bigFileThreshold=1 add .", // into one pack, as after a clone
		"-c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit -qm First"} {
		git := exec.Command("git", strings.Fields(command)...)
		git.Dir, git.Env, git.Stderr = in.dir, []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + f.tempDir}, os.Stderr
		checkError(git.Run())
	}
	for i, path := range in.files[:changed] {
		added := fmt.Appendf(nil, "\nfunc added%d() int { return %[1]d }\n", i)
		write(path, append(must(os.ReadFile(path)), added...))
		in.bytes += len(added)
	}
	f.inputs[name] = in
	return in
}
