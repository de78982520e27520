package mcptools

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/collect"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/review"
)

// An Investigation is a tool in which a model examines code and reports findings,
// whose quotes the server checks. It has the shared arguments, threads, the
// stepped form and the read tools without further code.
type Investigation struct {
	Name, Description string
	// Prompt states what to look for. The server adds the output format.
	Prompt    string
	Arguments []Argument
	Subject   Subject
	// Review sends every line: input that is too large for one request is split.
	// It also applies project rules and dismissals, caches the result, and adds the
	// arguments severity_filter, cross_check, models, samples, no_cache and trust_change.
	Review bool
	// ReportSecrets adds a finding for each secret, which the model cannot see.
	ReportSecrets bool

	promptDescription string
	logName           string
	format            review.Format
	statuses          stepStatuses
	// isBuiltin keeps the descriptions of Arguments out of tools/list, which has a size limit.
	isBuiltin bool
	// listedArguments, if set, are the only arguments in tools/list.
	listedArguments []string
}

// Subject is what an [Investigation] examines.
type Subject int

// The subjects. Each accepts files and attachments.
const (
	// SubjectQuestion requires only a prompt.
	SubjectQuestion Subject = iota
	// SubjectFiles requires files or attachments.
	SubjectFiles
	// SubjectProject is the entire project, unless files are specified.
	SubjectProject
	// SubjectChanges is the pending changes of a git repository.
	SubjectChanges
	// SubjectFilesOrChanges is the files, or the changes if the call selects any.
	SubjectFilesOrChanges
)

func (s Subject) acceptsChanges() bool { return s == SubjectChanges || s == SubjectFilesOrChanges }

func (inv Investigation) acceptsCommit() bool {
	return inv.Subject.acceptsChanges() || inv.Review && inv.Subject == SubjectProject
}

func (inv Investigation) newTool() *tool {
	inv.statuses.paused = cmp.Or(inv.statuses.paused, "pause_for_"+inv.Name)
	return &tool{
		name: inv.Name, description: inv.Description, logName: cmp.Or(inv.logName, inv.Name), isReview: true,
		newHandler: func() handler { return &investigationHandler{Investigation: &inv} },
	}
}

func (inv Investigation) getPolicy() collect.Policy {
	return collect.Policy{
		RequiresInput: inv.Subject != SubjectQuestion, DefaultsToProject: inv.Subject == SubjectProject,
		RequiresChange: inv.Subject == SubjectChanges, NumberLines: true, SendsEverything: inv.Review,
	}
}

// An Argument is specific to one [Investigation]. Its value is added to the prompt.
type Argument struct {
	// Name must differ from those of the shared arguments.
	Name, Description string
	Type              ArgumentType
	// Label precedes a free-text value in the prompt.
	Label string
	// Choices, if any, are the allowed values. The first is the default.
	Choices []Choice

	isUnlisted bool
}

// A Choice is a value of an [Argument]. The model receives its Instruction, or else its Value.
type Choice struct{ Value, Instruction string }

// ArgumentType is the JSON type of an [Argument].
type ArgumentType int

// The argument types.
const (
	TypeText ArgumentType = iota
	TypeList
	// TypeFlag is a boolean, whose Choices are "true" and "false".
	TypeFlag
	// TypeFiles is a list of paths. The files are sent too, marked with the Label.
	TypeFiles
)

// declareOn binds the argument to values, which it sets to the default.
func (a Argument) declareOn(c *call, values *[]string) *args.Param {
	declareScalar := func(kind args.Kind[string]) *args.Param {
		// The target is a plain string, so that a later call inherits a value of the declared type.
		return c.arguments.Add(a.Name, new(string), args.Convert(kind, func(value string) (string, error) {
			*values = []string{value}
			return value, nil
		}), a.Description)
	}
	choices := lists.Map(a.Choices, func(choice Choice) string { return choice.Value })
	*values = lists.Take(choices, 1)
	textKind := c.newRedactedText()
	if len(choices) > 0 {
		textKind = args.OneOf(choices...)
	}
	switch a.Type {
	case TypeList:
		return c.arguments.Add(a.Name, values, args.List(textKind), a.Description)
	case TypeFiles:
		return c.arguments.Add(a.Name, values, args.List(c.redactKeys(args.Name())), a.Description)
	case TypeFlag:
		return declareScalar(args.Convert(args.Bool(), func(value bool) (string, error) { return strconv.FormatBool(value), nil }))
	}
	return declareScalar(textKind)
}

// formatInstruction returns the text that values add to the prompt.
func (a Argument) formatInstruction(values []string) string {
	var instructions, freeValues []string
	for _, value := range values {
		i := slices.IndexFunc(a.Choices, func(choice Choice) bool { return choice.Value == value })
		if i >= 0 && a.Choices[i].Instruction != "" {
			instructions = append(instructions, a.Choices[i].Instruction)
		} else {
			freeValues = append(freeValues, value)
		}
	}
	label := cmp.Or(a.Label, strings.ReplaceAll(a.Name, "_", " "))
	return textfmt.JoinLines(append(instructions, textfmt.FormatField(label, freeValues...))...)
}
