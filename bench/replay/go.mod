module github.com/ex-mcp/ex-mcp-server/bench/replay

go 1.27.0

require (
	github.com/ex-mcp/ex-mcp-server v0.0.0
	go.yaml.in/yaml/v4 v4.0.0
)

require (
	github.com/goccy/go-json v0.12.0 // indirect
	github.com/google/jsonschema-go v0.4.4 // indirect
	github.com/hashicorp/go-cleanhttp v0.5.2 // indirect
	github.com/hashicorp/go-retryablehttp v0.7.8 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/time v0.16.0 // indirect
)

replace github.com/ex-mcp/ex-mcp-server => ../..
