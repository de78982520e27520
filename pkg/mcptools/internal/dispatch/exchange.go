package dispatch

import (
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// An Exchange is one part with its response or its error.
type Exchange struct {
	prompt.Part
	Response *provider.Response
	Err      error
}

// Succeeded reports whether the exchange has a response.
func (e Exchange) Succeeded() bool { return e.Err == nil }

// Delivery returns what the model received in the exchange.
func (e Exchange) Delivery() document.Delivery {
	if e.Err != nil {
		return document.Delivery{Packing: e.Packing, ErrorMessage: e.Err.Error()}
	}
	return document.Delivery{Packing: e.Packing, ReadBlocks: document.ParseBlocks(e.Response.Earlier)}
}

// InterimText returns the text that the model wrote beside its tool calls, before its last message.
func (e Exchange) InterimText() string {
	messages := lists.Filter(e.Response.Earlier, func(message provider.Message) bool { return message.Role == provider.RoleAssistant })
	return textfmt.JoinParagraphs(lists.Map(messages, func(message provider.Message) string { return strings.TrimSpace(message.Text) })...)
}

// FullText returns all the text that the model wrote, since it may begin its answer before a tool call.
func (e Exchange) FullText() string { return textfmt.JoinParagraphs(e.InterimText(), e.Response.Text) }

// ListExchanges returns the exchanges of the participants that did not fail.
func ListExchanges(participants []*Participant) (exchanges []Exchange) {
	for _, participant := range participants {
		if participant.Err == nil {
			exchanges = append(exchanges, participant.Exchanges...)
		}
	}
	return exchanges
}

// ListResponses returns the responses of the exchanges that succeeded.
func ListResponses(exchanges []Exchange) []*provider.Response {
	return lists.Map(lists.Filter(exchanges, Exchange.Succeeded), func(exchange Exchange) *provider.Response { return exchange.Response })
}

// ListSources returns the distinct web pages of responses.
func ListSources(responses ...*provider.Response) (sources []report.Source) {
	for _, response := range responses {
		for _, source := range response.Sources {
			sources = lists.AppendUnique(sources, report.Source{URL: source.URL, Title: source.Title})
		}
	}
	return sources
}
