package sqlite_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/sqlite"
)

func ExampleNew() {
	dir, err := os.MkdirTemp("", "state")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	ctx, path := context.Background(), filepath.Join(dir, "state.db")

	// Two stores on one file, as two processes would have.
	writer, reader := sqlite.New(path), sqlite.New(path)
	defer writer.Close()
	defer reader.Close()
	fmt.Println(writer.Create(ctx, "t1", "Why is it slow?", thread.Turn{Tool: "chat"}, time.Hour))
	turns, err := reader.Load(ctx, "t1")
	fmt.Println(len(turns), err)
	// Output:
	// <nil>
	// 1 <nil>
}
