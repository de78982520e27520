// Command search lets Kimi search the web, and prints its response and sources.
// The vendor charges for each search.
//
//	KIMI_API_KEY=... go run ./examples/search What is new in Go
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
	client := kimi.New(os.Getenv("KIMI_API_KEY"), openaicompat.WithBaseURL(os.Getenv("KIMI_API_URL")),
		openaicompat.WithSearchSettings(openaicompat.SearchSettings{MaxResults: 3}))
	response, err := provider.Complete(context.Background(), client, &provider.Request{
		Messages:  []provider.Message{provider.User(strings.Join(os.Args[1:], " "))},
		WebSearch: true,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(response.Text)
	fmt.Println("Searches:", response.Searches) // the model may respond without searching
	for _, source := range response.Sources {
		fmt.Println("-", source.URL)
	}
}
