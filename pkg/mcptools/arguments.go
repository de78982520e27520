package mcptools

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/collect"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/pipeline"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// minContextTokens allows for one range and its tags.
const minContextTokens = 500

// sharedArguments are the arguments of every tool that sends files to a model.
type sharedArguments struct {
	prompt          string
	inputs          document.Inputs
	continuationID  string
	effort          string
	temperature     *float64
	search, explore *bool
	estimatedTokens int
	contextTokens   int
	exclude         []string
}

// declareShared returns the declaration of the prompt, which a tool may make required.
func (a *sharedArguments) declareShared(c *call, promptDescription string) *args.Param {
	arguments := &c.arguments
	promptParam := arguments.Add("prompt", &a.prompt, args.Text(), promptDescription).ListWithDescription()
	declareFiles(c, &a.inputs, "Files, directories or globs")
	attachmentKind := args.Object("", c.addUnknownArguments, func(fields *args.Set, attachment *document.Attachment) {
		fields.Add("name", &attachment.Name, args.Name(), "").List().Require()
		fields.Add("content", &attachment.Content, args.Text(), "").List().Require()
	})
	arguments.Add("attachments", &a.inputs.Attachments, args.List(attachmentKind), "Text that has no path on the server, as objects with name and content").List()
	arguments.Add("images", &a.inputs.Images, args.List(args.Text()), "Paths or data: URLs of images").List()
	declareContinuationID(c, &a.continuationID).List()
	arguments.Add("thinking_mode", &a.effort, args.OneOf("minimal", "low", "medium", "high", "max"), "Reasoning effort; more is slower and costs more").List()
	arguments.Add("use_websearch", &a.search, args.Optional(args.Bool()), "True requests a web search, and false forbids one").List().Inherit()
	arguments.Add("explore", &a.explore, args.Optional(args.Bool()), "Lets the model read more of the repository").List().Inherit()
	arguments.Add("exclude", &a.exclude, args.List(c.redactKeys(args.Name())), "Globs of files that are neither sent nor readable by the model").List().Inherit()
	contextParam := arguments.Add("context_tokens", &a.contextTokens, args.Int(minContextTokens, math.MaxInt32),
		"Limits what is sent of directories and globs to their most relevant ranges").Inherit()
	if slices.Contains([]string{"chat", "debug", "analyze"}, c.tool.name) { // tools/list has a size limit
		contextParam.List()
	}
	arguments.Add("temperature", &a.temperature, args.Optional(args.Number(0, 2)), "Sampling temperature, from 0 to 2")
	arguments.Add("estimated_tokens", &a.estimatedTokens, args.Int(0, math.MaxInt32), "Raises the input size by which the call is routed")
	return promptParam
}

// declareFiles declares "files", and the two other names under which callers send them.
func declareFiles(c *call, inputs *document.Inputs, description string) {
	appendKind := args.Convert(args.List(args.Name()), func(paths []string) ([]string, error) { return append(inputs.Files, paths...), nil })
	c.arguments.Add("files", &inputs.Files, appendKind, description).ListWithDescription()
	c.arguments.Add("relevant_files", &inputs.Files, appendKind, "Adds to files")
	c.arguments.Add("absolute_file_paths", &inputs.Files, appendKind, "Adds to files")
}

// restrictListedArguments omits every argument but names from tools/list, which has a size limit.
func (c *call) restrictListedArguments(names ...string) {
	for _, param := range c.arguments.Params() {
		param.IsListed = param.IsListed && slices.Contains(names, param.Name)
	}
}

func declareContinuationID(c *call, id *string) *args.Param {
	return c.arguments.Add("continuation_id", id, c.redactKeys(args.Identifier()), "The id from an earlier result, to continue its thread")
}

func declareModel(c *call) *args.Param {
	return c.arguments.Add("model", &c.model, args.Identifier(), "A model id or alias; by default the router selects one")
}

// newRequest returns the pipeline request for the shared arguments. Call it after loadThread.
func (a *sharedArguments) newRequest(c *call) pipeline.Request {
	search := provider.SearchAuto
	if a.search != nil {
		search = map[bool]provider.SearchMode{true: provider.SearchEnabled, false: provider.SearchDisabled}[*a.search]
	}
	return pipeline.Request{
		ContinuationID: a.continuationID, Prompt: a.prompt, Explore: a.explore, ContextTokens: a.contextTokens,
		Request:   collect.Request{Inputs: a.inputs, Exclusions: []collect.Exclusion{{Globs: a.exclude}}},
		Selection: dispatch.Selection{Model: c.model, EstimatedTokens: a.estimatedTokens},
		Settings:  prompt.Settings{Effort: provider.Effort(a.effort), Temperature: a.temperature, Search: search},
		Arguments: c.arguments.InheritedValues(),
	}
}

// newPlainRequest returns a low-effort request that has no files, thread or search.
func newPlainRequest(c *call, text string) pipeline.Request {
	return pipeline.Request{
		Prompt: text, Stateless: true, Explore: new(false), Selection: dispatch.Selection{Model: c.model},
		Settings: prompt.Settings{Effort: provider.EffortLow, Search: provider.SearchDisabled},
	}
}

// loadThread loads the call's thread, and sets the absent arguments from its earlier turns.
func (c *call) loadThread(ctx context.Context, continuationID string) (*conversation.Thread, error) {
	thread, err := c.pipeline.LoadThread(ctx, continuationID)
	if err != nil {
		return nil, err
	}
	for _, turn := range thread.Turns {
		if turn.Tool == c.tool.name {
			c.arguments.Inherit(turn.State.Arguments)
		} else {
			c.arguments.Inherit(turn.State.Arguments, "explore", "use_websearch", "exclude")
		}
	}
	return thread, nil
}

// newRedactedText returns the kind of an inherited text argument. The pipeline stores
// inherited arguments as opaque JSON, so they are redacted as they are decoded.
func (c *call) newRedactedText() args.Kind[string] {
	return args.Convert(args.Text(), func(text string) (string, error) { return c.recorder.RedactInput(text), nil })
}

// redactKeys is the counterpart of newRedactedText for a path or an id.
func (c *call) redactKeys(kind args.Kind[string]) args.Kind[string] {
	return args.Convert(kind, func(name string) (string, error) { return c.recorder.Redactor.RedactKeys(name), nil })
}

func (c *call) addUnknownArguments(names []string) {
	if len(names) > 0 {
		c.unknownArguments = lists.AppendUnique(c.unknownArguments, lists.Take(names, 100)...)
		c.recorder.AddNote(report.NoteUnknownArgument, "%s", describeUnknownArguments(names))
	}
}

func describeUnknownArguments(names []string) string {
	return "unknown arguments were ignored: " + textfmt.Truncate(strings.Join(names, ", "), 300)
}

// splitModelNames reads "a, b" as two models, since no id contains a comma.
func splitModelNames(values ...string) (names []string) {
	for name := range strings.SplitSeq(strings.Join(values, ","), ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return lists.Distinct(names)
}
