package privatefile

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
)

func TestConcurrentCreateWritesOneFile(t *testing.T) {
	for range 20 {
		path := filepath.Join(t.TempDir(), "token")
		contents := make([]string, 8)
		var group sync.WaitGroup
		for index := range contents {
			group.Go(func() {
				if err := Create(path, []byte(strconv.Itoa(index))); err != nil {
					t.Error(err)
				}
				data, err := Read(path)
				if err != nil {
					t.Error(err)
				}
				contents[index] = string(data)
			})
		}
		group.Wait()
		if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 || len(slices.Compact(slices.Clone(contents))) != 1 {
			t.Fatalf("the directory contains %v and the readers saw %q; expected one file with one content", entries, contents)
		}
	}
}
