// Command routing adds a rule to the router: prompts about SQL are routed to Kimi.
//
//	GLM_API_KEY=... KIMI_API_KEY=... go run ./examples/routing Why is this SQL slow
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/glm"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/kimi"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

func main() {
	sqlRule := router.Rule{
		Name:     "sql",
		Reason:   "the question is about SQL",
		When:     func(needs provider.Needs) bool { return strings.Contains(needs.Words, "SQL") },
		Provider: "kimi",
		Strength: provider.Deep,
	}
	modelRouter := router.New([]provider.Provider{
		glm.New(os.Getenv("GLM_API_KEY"), openaicompat.WithBaseURL(os.Getenv("GLM_API_URL"))),
		kimi.New(os.Getenv("KIMI_API_KEY"), openaicompat.WithBaseURL(os.Getenv("KIMI_API_URL"))),
	}, router.WithRules(slices.Insert(router.DefaultRules(), 0, sqlRule)...))

	response, err := provider.Complete(context.Background(), modelRouter, &provider.Request{
		Messages: []provider.Message{provider.User(strings.Join(os.Args[1:], " "))},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s, by the rule %s: %s\n", response.Model.Provider, response.Route, response.Text)
}
