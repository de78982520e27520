module github.com/ex-mcp/ex-mcp-server/bench/library/peers/openai

go 1.27.0

require (
	github.com/ex-mcp/ex-mcp-server v0.0.0
	github.com/openai/openai-go/v3 v3.111.0
	github.com/sashabaranov/go-openai v1.44.0
)

require (
	github.com/coder/websocket v1.8.17 // indirect
	github.com/tidwall/gjson v1.20.6 // indirect
	github.com/tidwall/match v1.1.1 // indirect
	github.com/tidwall/pretty v1.3.0 // indirect
	github.com/tidwall/sjson v1.2.5 // indirect
)

replace github.com/ex-mcp/ex-mcp-server => ../../../..
