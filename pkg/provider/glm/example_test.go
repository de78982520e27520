package glm_test

import (
	"fmt"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/glm"
)

// The catalog requires no network request, and lists the successor of a retired model.
func ExampleNew() {
	retired, _ := provider.FindModel(glm.New("a key").Catalog(), "glm-4.5-flash")
	fmt.Println(retired.Retired, retired.Successor)
	// Output: true glm-5.3-flash
}
