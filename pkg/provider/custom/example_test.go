package custom_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/custom"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

// Only the base URL is required: the model and its context window are discovered.
func ExampleNew() {
	local := httptest.NewServer(providertest.NewHandler(providertest.Local))
	defer local.Close()

	models, err := custom.New(local.URL + "/v1").Models(context.Background())
	for _, m := range models {
		fmt.Println(m.ID, m.Window, err)
	}
	// Output: local-model 128000 <nil>
}
