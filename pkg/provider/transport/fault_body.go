package transport

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

// errorDetails is the union of the fields in vendors' error bodies.
type errorDetails struct {
	Error, Message, Msg, Detail, Type, Code wire.FlexibleString

	StatusCode wire.FlexibleString `json:"status_code"`
	Metadata   struct {
		ErrorType wire.FlexibleString `json:"error_type"`
		Raw       wire.FlexibleString
	}
}

var (
	htmlMarkupPattern = wire.CompileLazily(`(?is)<style.*?</style>|<script.*?</script>|<[^>]*>`)
	// pydanticInputPattern matches the rejected value, which Pydantic prints in its validation errors.
	pydanticInputPattern = wire.CompileLazily(`(?s)(?:\\*"input\\*"|'input') ?: ?.*?(\}, ?\{\\*['"]type\\*['"]|$)|input_value=.*?(input_type=|$)`)
)

func parseErrorBody(data []byte) errorDetails {
	if data = wire.UnwrapArray(bytes.TrimSpace(data)); bytes.HasPrefix(data, []byte("<")) {
		return errorDetails{Message: wire.FlexibleString(htmlMarkupPattern().ReplaceAll(data[:min(len(data), wire.MaxErrorBytes)], []byte(" ")))}
	}
	var details errorDetails
	_ = json.Unmarshal(data, &details) // a body that is not JSON becomes the message
	if nested := details.Error; strings.HasPrefix(string(nested), "{") {
		details = errorDetails{}
		_ = json.Unmarshal([]byte(nested), &details)
	}
	message := string(cmp.Or(details.Message, details.Msg, details.Error, details.Detail, wire.FlexibleString(data)))
	if details.Metadata.Raw != "" {
		message += ": " + string(details.Metadata.Raw)
	}
	if wire.ContainsAny(message, `"loc`, "'loc'", "input_value=") {
		message = pydanticInputPattern().ReplaceAllString(message[:min(len(message), wire.MaxErrorBytes)], inputPlaceholder+"$1 $2")
	}
	details.Message = wire.FlexibleString(message)
	return details
}
