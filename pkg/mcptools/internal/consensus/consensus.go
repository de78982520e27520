// Package consensus assigns stances to models, and tallies the positions in their responses.
package consensus

import (
	"cmp"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lazyregexp"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// Neutral is the default [Stance.Name].
const Neutral = "neutral"

const (
	unclear       = "unclear"
	statusSuccess = "success"
	statusError   = "error"
)

// A Stance is the side that one model argues.
type Stance struct {
	Name string // "for", "against" or Neutral
	// Prompt, if set, replaces the default instruction for Name.
	Prompt string
}

// Options configure a consensus.
type Options struct {
	// Stances has an element for each specified model. Automatically selected models are neutral.
	Stances []Stance
	// HasSecondRound sends each model the others' arguments, and reports its second response.
	HasSecondRound bool
}

func (o *Options) getStance(index int) Stance {
	if index < len(o.Stances) {
		return o.Stances[index]
	}
	return Stance{Name: Neutral}
}

// AssignStances appends the instruction for its stance to each participant's task.
func (o *Options) AssignStances(participants []*dispatch.Participant) {
	for i, participant := range participants {
		stance := o.getStance(i)
		participant.Task.Text = textfmt.JoinParagraphs(participant.Task.Text, cmp.Or(stance.Prompt, prompt.LoadTemplate("stance_"+stance.Name)))
	}
}

// ListOpinions returns the opinion, or the error, of each participant.
func (o *Options) ListOpinions(participants []*dispatch.Participant, describeError func(error) string) []report.Opinion {
	opinions := make([]report.Opinion, len(participants))
	for i, participant := range participants {
		stance := o.getStance(i).Name
		if participant.Err != nil {
			opinions[i] = report.Opinion{Model: participant.Name, Stance: stance, Status: statusError, Error: describeError(participant.Err)}
			continue
		}
		exchange := participant.Exchanges[0]
		opinions[i] = report.Opinion{
			Model: calllog.GetModelID(exchange.Response), Stance: stance, Status: statusSuccess,
			Position: parsePosition(exchange.Response.Text), Verdict: exchange.FullText(),
		}
		if participant.FirstRound != nil {
			opinions[i].FirstPosition = parsePosition(participant.FirstRound.Text)
		}
	}
	return opinions
}

// numberedOption matches the start of an option's name such as "no. 1".
var numberedOption = lazyregexp.New(`^no\. ?\d`)

// parsePosition reads the line "POSITION: x" with which a response should start.
func parsePosition(text string) string {
	for line := range strings.Lines(text) {
		label, position, _ := strings.Cut(strings.ToLower(line), ":")
		if trimMarkup(label) != "position" || trimMarkup(position) == "" {
			continue
		}
		position = cutAtAny(trimMarkup(position), " because ")
		// These separators start a comment after a yes or no, but may be part of an option's name.
		switch cutAtAny(numberedOption().ReplaceAllString(position, "number"), " - ", " – ", "—", "(", ",", ";", ": ", ". ", " but ", " with ") {
		case "for", "yes", "agree", "support":
			return "for"
		case "against", "no", "disagree", "oppose":
			return "against"
		case "mixed":
			return "mixed"
		}
		return cmp.Or(textfmt.Truncate(strings.TrimPrefix(position, "option "), 200), unclear)
	}
	return unclear
}

func trimMarkup(text string) string { return strings.Trim(text, " \t\r\n*_#`\"'.>") }

// cutAtAny returns the text before the first of separators.
func cutAtAny(text string, separators ...string) string {
	for _, separator := range separators {
		text, _, _ = strings.Cut(text, separator)
	}
	return trimMarkup(text)
}
