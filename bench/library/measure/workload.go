package measure

import (
	"context"
	"fmt"
)

// The modes, each of which is the first segment of the mock's URL path.
const (
	ModeText     = "text"   // the response is one Word
	ModeStream   = "stream" // the response is Chunks events of one Word each
	ModeObject   = "object" // the response is NewReview
	ModeToolLoop = "tools"  // the response is a call of ToolName, or one Word in round RoundCount
)

// The parameters of the scenarios.
const (
	Model           = "kimi-k3.1-pro"
	Word            = "word "
	Chunks          = 2000
	RoundCount      = 10
	HistoryBytes    = 200_000
	ToolName        = "look_up_symbol"
	ToolDescription = "Returns the location of a symbol."
)

// A Review is the typed object.
type Review struct {
	Summary  string    `json:"summary"`
	Findings []Finding `json:"findings"`
}

// A Finding is an element of a Review.
type Finding struct {
	Title      string `json:"title"`
	File       string `json:"file"`
	Line       int    `json:"line"`
	Detail     string `json:"detail"`
	IsBlocking bool   `json:"blocking"`
}

// NewReview returns the object that the mock sends: 20 findings, in about 4 kB.
func NewReview() Review {
	review := Review{Summary: "The change does not handle several errors."}
	for i := range 20 {
		review.Findings = append(review.Findings, Finding{
			Title: "The error of Close is ignored", File: fmt.Sprintf("internal/store/file%d.go", i), Line: 10 * (i + 1), IsBlocking: i%2 == 0,
			Detail: "If the disk is full, Close fails after the last write, and the caller reports success.",
		})
	}
	return review
}

// SymbolQuery is the input of the tool.
type SymbolQuery struct {
	Name string `json:"name"`
}

// LookUpSymbol is the tool.
func LookUpSymbol(_ context.Context, query SymbolQuery) (string, error) {
	return query.Name + " is defined in store.go:42", nil
}
