// Command newvendor sends a prompt to a fictional vendor through the adapter in acme.go.
// Its test runs the contract tests that every adapter must pass.
//
//	ACME_API_URL=... ACME_API_KEY=... go run ./examples/newvendor Hello
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

func main() {
	acme := newAcme(os.Getenv("ACME_API_KEY"), openaicompat.WithBaseURL(os.Getenv("ACME_API_URL")))
	response, err := provider.Complete(context.Background(), acme, &provider.Request{
		Messages: []provider.Message{provider.User(strings.Join(os.Args[1:], " "))},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(response.Text)
}
