package mcptools

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/nearest"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
)

// A tool declares a name and creates a handler for each call, so it has no state of its own.
type tool struct {
	name, description string
	// logName is the tool's name in the EVENT lines of the log.
	logName string
	// isInstant is true for a tool that never returns "pending".
	isInstant bool
	// isReview is true for a tool whose result has a verdict.
	isReview bool
	// mayHaveSideEffects is true for a tool that must not be annotated as read-only.
	mayHaveSideEffects bool
	// declarationErr is the error in the arguments of [WithTool], which [New] reports.
	declarationErr error
	newHandler     func() handler
}

func newBuiltinTools() []*tool {
	return slices.Concat([]*tool{newChatTool()}, lists.Map(newBuiltinInvestigations(), Investigation.newTool), []*tool{
		newTracerTool(), newPlannerTool(), newConsensusTool(), newAPILookupTool(), newResultTool(),
		newListModelsTool(), newVersionTool(), newStatusTool(), newStreamDemoTool(),
	})
}

// ToolNames lists the built-in tools.
func ToolNames() []string { return listToolNames(newBuiltinTools()) }

func listToolNames(tools []*tool) []string {
	return lists.Map(tools, func(t *tool) string { return t.name })
}

func (s *Toolset) listPrefixedNames() []string {
	return lists.Map(s.tools, func(t *tool) string { return s.config.toolPrefix + t.name })
}

func selectTools(config *config) []*tool {
	tools := newBuiltinTools()
	if config.enabledTools != nil {
		tools = lists.Filter(tools, func(t *tool) bool { return slices.Contains(config.enabledTools, t.name) })
	}
	for _, added := range slices.Concat(lists.Map(config.investigations, Investigation.newTool), config.customTools) {
		tools = append(slices.DeleteFunc(tools, func(t *tool) bool { return t.name == added.name }), added)
	}
	if !slices.Contains(listToolNames(tools), resultToolName) && slices.ContainsFunc(tools, func(t *tool) bool { return !t.isInstant }) {
		tools = append(tools, newResultTool())
	}
	return tools
}

// validateTools finds the errors in the options that would otherwise drop a tool or an argument.
func (s *Toolset) validateTools() error {
	for _, t := range s.tools {
		if err := cmp.Or(t.declarationErr, s.config.validatePrefixedName(t)); err != nil {
			return err
		}
	}
	for _, name := range s.config.enabledTools {
		if !slices.Contains(listToolNames(s.tools), name) {
			return fmt.Errorf("WithTools specifies %q, which is not a tool; the tools are %s", name, strings.Join(ToolNames(), ", "))
		}
	}
	for _, investigation := range s.config.investigations {
		if investigation.Name == "" || investigation.Prompt == "" {
			return errors.New("an Investigation needs a Name and a Prompt")
		}
		declared := s.declareArguments(Investigation{Subject: investigation.Subject, Review: investigation.Review}.newTool()).Names()
		for _, argument := range investigation.Arguments {
			if slices.Contains(declared, argument.Name) {
				return fmt.Errorf("%s already has the argument %q; rename yours", investigation.Name, argument.Name)
			}
			declared = append(declared, argument.Name)
		}
	}
	return nil
}

// findTool returns the tool that has name, with or without the prefix. Any other name that contains "think" selects thinkdeep.
func (s *Toolset) findTool(name string) (*tool, error) {
	names, prefix := s.listPrefixedNames(), s.config.toolPrefix
	index := slices.Index(names, name)
	if index < 0 {
		index = slices.Index(names, prefix+name)
	}
	unprefixedName := strings.TrimPrefix(name, prefix)
	if index < 0 && strings.Contains(strings.ToLower(unprefixedName), "think") {
		index = slices.Index(names, prefix+"thinkdeep")
	}
	if index >= 0 {
		return s.tools[index], nil
	}
	hint := "The tools are: " + strings.Join(names, ", ") + "."
	if slices.Contains(ToolNames(), unprefixedName) {
		hint = "It is disabled on this server. " + hint
	} else if suggestions := nearest.FindNames(prefix+unprefixedName, names, 1); len(suggestions) > 0 {
		hint = "Did you mean " + suggestions[0] + "? " + hint
	}
	return nil, describedError{fmt.Sprintf("Unknown tool: %s. %s", textfmt.Truncate(name, 80), hint), ErrUnknownTool} // scripts match this text
}

// declareArguments returns the arguments of t, outside any call.
func (s *Toolset) declareArguments(t *tool) *args.Set {
	c := &call{toolset: s, tool: t}
	c.newHandler()
	return &c.arguments
}

// ToolInfo describes a tool.
type ToolInfo struct {
	Name, Description string
	// IsReview is true if the tool's result has findings and a verdict.
	IsReview  bool
	Arguments []ArgumentInfo
}

// ArgumentInfo describes an argument of a tool.
type ArgumentInfo struct {
	Name, Description string
	// Schema is the JSON Schema of the value.
	Schema json.RawMessage
	// Listed is false for an argument that is accepted, but omitted from tools/list.
	Listed bool
}

// Describe returns the tool that name selects, or an error that suggests the nearest name.
func (s *Toolset) Describe(name string) (ToolInfo, error) {
	t, err := s.findTool(name)
	if err != nil {
		return ToolInfo{}, err
	}
	isNew := lists.NewDuplicateFilter[string]()
	params := lists.Filter(s.declareArguments(t).Params(), func(param *args.Param) bool { return isNew(param.Name) })
	return ToolInfo{Name: t.name, Description: t.description, IsReview: t.isReview, Arguments: lists.Map(params, func(param *args.Param) ArgumentInfo {
		return ArgumentInfo{Name: param.Name, Description: param.Description, Schema: param.Schema(), Listed: param.IsListed}
	})}, nil
}

// Lookup returns the name of the tool that name selects, or an error that suggests the nearest name.
func (s *Toolset) Lookup(name string) (string, error) {
	info, err := s.Describe(name)
	return info.Name, err
}

// Arguments lists the names of all the arguments of a tool.
func (s *Toolset) Arguments(name string) []string {
	info, _ := s.Describe(name)
	return lists.Map(info.Arguments, func(argument ArgumentInfo) string { return argument.Name })
}
