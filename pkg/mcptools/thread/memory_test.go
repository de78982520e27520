package thread_test

import (
	"context"
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/threadtest"
)

func TestMemory(t *testing.T) {
	newStore := func(*testing.T) thread.Store { return thread.NewMemory() }
	threadtest.Run(t, newStore)
	threadtest.RunExtensions(t, newStore)
}

func ExampleNewMemory() {
	ctx, store := context.Background(), thread.NewMemory()
	if err := store.Create(ctx, "t1", "Why is it slow?", thread.Turn{Tool: "chat"}, time.Hour); err != nil {
		log.Fatal(err)
	}
	fmt.Println(store.Append(ctx, "t1", thread.Turn{Tool: "debug"}, time.Hour))
	fmt.Println(store.Load(ctx, "t2"))
	// Output:
	// 1 <nil>
	// [] not found
}
