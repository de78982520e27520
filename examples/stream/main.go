// Command stream prints Kimi's response as it arrives, and its reasoning on stderr.
//
//	KIMI_API_KEY=... go run ./examples/stream Explain the CAP theorem
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/kimi"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

func main() {
	client := kimi.New(os.Getenv("KIMI_API_KEY"), openaicompat.WithBaseURL(os.Getenv("KIMI_API_URL")))
	request := &provider.Request{Messages: []provider.Message{provider.User(strings.Join(os.Args[1:], " "))}}
	for event, err := range provider.Run(context.Background(), client, request) {
		if err != nil {
			log.Fatal(err)
		}
		switch event.Kind {
		case provider.EventReasoning:
			fmt.Fprint(os.Stderr, event.Text)
		case provider.EventText:
			fmt.Print(event.Text)
		case provider.EventDone:
			fmt.Println()
			if event.Response.Truncated {
				log.Print("the response was truncated at the output token limit")
			}
		}
	}
}
