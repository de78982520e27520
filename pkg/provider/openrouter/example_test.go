package openrouter_test

import (
	"fmt"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openrouter"
)

// An entry with strengths takes precedence over the built-in models.
func ExampleNew() {
	entry := openaicompat.CatalogEntry{ID: "maker/model:free", Window: 32768, Strengths: []provider.Strength{provider.Fast}}
	client := openrouter.New("a key", openrouter.WithApp("https://app.example", "My app"), openaicompat.WithCatalog([]openaicompat.CatalogEntry{entry}))
	fmt.Println(client.Catalog()[0].ID)
	// Output: maker/model:free
}
