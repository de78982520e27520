package consensus

import (
	"fmt"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// A Tally groups the models of a consensus by position.
type Tally struct {
	// Agreement is "unanimous", "split", or "unclear" if fewer than two models,
	// or not all that responded, stated a position.
	Agreement string              `json:"agreement"`
	Positions map[string][]string `json:"positions"`
	Failed    []string            `json:"failed,omitempty"`

	positionOrder []string
}

// ComputeTally counts opinions.
func ComputeTally(opinions []report.Opinion) Tally {
	tally := Tally{Positions: map[string][]string{}}
	for _, opinion := range opinions {
		name := opinion.Model
		if opinion.Stance != Neutral {
			name += ":" + opinion.Stance
		}
		if opinion.Status != statusSuccess {
			tally.Failed = append(tally.Failed, name)
			continue
		}
		tally.positionOrder = lists.AppendUnique(tally.positionOrder, opinion.Position)
		tally.Positions[opinion.Position] = append(tally.Positions[opinion.Position], name)
	}
	switch statedCount := len(tally.Positions) - min(len(tally.Positions[unclear]), 1); {
	case statedCount > 1:
		tally.Agreement = "split"
	case statedCount == len(tally.Positions) && len(opinions)-len(tally.Failed) > 1:
		tally.Agreement = "unanimous"
	default:
		tally.Agreement = unclear
	}
	return tally
}

// String summarizes the tally in one line.
func (t Tally) String() string {
	groups := lists.Map(t.positionOrder, func(position string) string {
		return fmt.Sprintf("%d %s (%s)", len(t.Positions[position]), position, strings.Join(t.Positions[position], ", "))
	})
	return textfmt.JoinNonEmpty(". ", textfmt.FormatField("Agreement is "+t.Agreement, groups...), textfmt.FormatField("Failed", t.Failed...)) + "."
}
