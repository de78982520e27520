package jobs

import (
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/pager"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jsonobject"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// minPageTokens leaves capacity for more than the header.
const minPageTokens = 500

// Header has the fields that every page repeats. Activity is on the first page only.
type Header struct {
	Activity       string `json:"activity,omitempty"`
	Status         string `json:"status,omitempty"`
	ContinuationID string `json:"continuation_id,omitempty"`
	CallID         string `json:"call_id,omitempty"`
	NextPage       int    `json:"next_page,omitempty"`
}

// Output is the encoded result of a job.
type Output struct {
	Header
	// Body is a JSON object with the other fields.
	Body    []byte
	IsError bool
}

func (o Output) join() []byte { return jsonobject.Join(jsonobject.Encode(o.Header), o.Body) }

func fitsPage(text []byte, pageTokens int) bool {
	return len(text) <= pageTokens || len(text) <= 4*pageTokens && provider.EstimateTokens(string(text)) <= pageTokens
}

func paginate(output Output, callID string, pageTokens int) []string {
	header := output.Header
	header.CallID = callID
	pageTokens = max(pageTokens, minPageTokens)
	overhead := slices.Concat(jsonobject.Encode(header), []byte(`,"next_page":99999`))
	// The number of bytes per token varies within a result, so each page is measured.
	exceedsPage := func(body []byte) bool { return !fitsPage(slices.Concat(overhead, body), pageTokens) }
	bodies := [][]byte{output.Body}
	for pageBytes := 3 * pageTokens; pageBytes > pageTokens && slices.ContainsFunc(bodies, exceedsPage); pageBytes = pageBytes * 4 / 5 {
		bodies = pager.Split(output.Body, pageBytes-len(overhead))
	}
	pages := make([]string, len(bodies))
	for i, body := range bodies {
		if header.NextPage = i + 2; header.NextPage > len(bodies) {
			header.NextPage = 0
		}
		pages[i] = string(jsonobject.Join(jsonobject.Encode(header), body))
		header.Activity = ""
	}
	return pages
}
