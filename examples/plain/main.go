// Command plain sends a prompt to GLM, and prints the response and its cost.
//
//	GLM_API_KEY=... go run ./examples/plain Why is the sky blue
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/glm"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

func main() {
	// An empty base URL selects the vendor's default.
	client := glm.New(os.Getenv("GLM_API_KEY"), openaicompat.WithBaseURL(os.Getenv("GLM_API_URL")))
	response, err := provider.Complete(context.Background(), client, &provider.Request{
		Messages: []provider.Message{provider.User(strings.Join(os.Args[1:], " "))},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(response.Text)
	fmt.Printf("%s: %d tokens in, %d out, $%.4f\n", response.Model.ID, response.Usage.InputTokens, response.Usage.OutputTokens, response.Usage.CostUSD)
}
