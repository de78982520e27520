// Package subprocess provides models through the vendors' command-line programs,
// which authenticate with the user's subscription.
//
// Each request starts the program in an empty temporary directory, with no tools, no
// MCP servers and no API keys. A router uses these providers only if a request
// specifies them. Do not serve them to network clients: they use one person's login.
package subprocess

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const defaultTimeout = 30 * time.Minute

// modelPattern excludes flags, and the characters that cmd.exe interprets when it runs an npm shim.
var modelPattern = regexp.MustCompile(`^\w[\w.:/@\[\]-]*$`)

// Config configures one program.
type Config struct {
	// Path is the executable. By default, the program's usual name is looked up in PATH.
	Path string
	// Model is the model that the program requests. By default, Claude Code
	// selects one, and Codex CLI requests gpt-6.2-sol.
	Model string
	// Environment has the format of [os.Environ]. The program receives only the
	// variables that locate its login, its runtime and the proxy.
	Environment []string
	// Timeout limits one request. Zero means 30 minutes.
	Timeout time.Duration
}

// ValidateModel returns an error if name is not a valid [Config.Model].
func ValidateModel(name string) error {
	if name != "" && !modelPattern.MatchString(name) {
		return errors.New("a model name starts with a letter or digit, and contains only letters, digits and the characters _.:/@[]-")
	}
	return nil
}

// A program describes how to run one vendor's executable.
type program struct {
	command, vendor, npmPackage string
	// defaultModel is empty if the program selects the model.
	defaultModel string
	windowTokens int
	// loginVariables are inherited in addition to inheritedVariables.
	loginVariables  []string
	buildInvocation func(supportDirectory, model string, effort provider.Effort) invocation
	// decodeEvent applies one line of standard output to result.
	decodeEvent func(line []byte, result *runResult) error
}

// An invocation is the input of one run, except for the prompt.
type invocation struct {
	arguments, variables []string
	// supportFiles maps file names to contents. They are written to the parent of the working directory.
	supportFiles map[string]string
}

// A runResult accumulates the events of one run.
type runResult struct {
	response provider.Response
	// pendingEvents are decoded, but not yet yielded.
	pendingEvents []provider.Event
	streamedText  strings.Builder
	isComplete    bool
}

func (r *runResult) addFragment(kind provider.EventKind, text string) {
	if kind == provider.EventText {
		r.streamedText.WriteString(text)
	}
	if text != "" {
		r.pendingEvents = append(r.pendingEvents, provider.Event{Kind: kind, Text: text})
	}
}

type client struct {
	program program
	config  Config
	catalog []provider.Model
}

func newClient(program program, config Config) provider.Provider {
	return &client{program: program, config: config, catalog: []provider.Model{{
		ID: program.command + "-cli", Provider: program.command + "_cli", Vendor: program.vendor, Window: program.windowTokens, NoTools: true,
	}}}
}

func (c *client) Name() string                                     { return c.catalog[0].Provider }
func (c *client) Catalog() []provider.Model                        { return c.catalog }
func (c *client) Models(context.Context) ([]provider.Model, error) { return c.catalog, nil }
func (c *client) Hosting(string) provider.Hosting                  { return provider.HostingSubprocess }

func (c *client) Stream(ctx context.Context, request *provider.Request) iter.Seq2[provider.Event, error] {
	return func(yield func(provider.Event, error) bool) {
		response, err := c.sendRequest(ctx, request, func(event provider.Event) bool { return yield(event, nil) })
		switch {
		case errors.Is(err, errIterationStopped):
		case err == nil:
			yield(provider.Event{Kind: provider.EventDone, Response: response}, nil)
		default:
			providerErr, isProviderErr := errors.AsType[*provider.Error](err)
			if !isProviderErr {
				providerErr = newError(provider.ErrUnavailable, "%v", err)
			}
			providerErr.Provider, providerErr.Model, providerErr.Attempts = c.Name(), c.catalog[0].ID, 1
			yield(provider.Event{}, cmp.Or[error](ctx.Err(), providerErr))
		}
	}
}

func (c *client) sendRequest(ctx context.Context, request *provider.Request, emit func(provider.Event) bool) (*provider.Response, error) {
	if err := c.validateRequest(request); err != nil {
		return nil, err
	}
	timeout := cmp.Or(c.config.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	model := c.catalog[0]
	result := &runResult{pendingEvents: []provider.Event{{Kind: provider.EventStart, Model: &model}}}
	if err := c.runProgram(ctx, request, result, emit); err != nil {
		if ctx.Err() != nil && !errors.Is(err, errIterationStopped) {
			return nil, fmt.Errorf("%s was killed after the timeout of %v", c.program.command, timeout)
		}
		return nil, err
	}
	response := &result.response
	if strings.TrimSpace(response.Text) == "" {
		return nil, &provider.Error{Kind: provider.ErrEmptyAnswer, Usage: model.Priced(response.Usage)}
	}
	response.Role, response.Model, response.Usage = provider.RoleAssistant, model, model.Priced(response.Usage)
	response.FinishReason = cmp.Or(response.FinishReason, "stop")
	response.Notes = append(response.Notes, c.describeOmittedSettings(request)...)
	return response, nil
}

func (c *client) validateRequest(request *provider.Request) error {
	switch err := ValidateModel(c.config.Model); {
	case err != nil:
		return newError(provider.ErrBadRequest, "Config.Model is invalid: %v", err)
	case !provider.IsAuto(request.Model) && !c.catalog[0].Is(request.Model):
		return newError(provider.ErrUnknownModel, "the request specifies %q; specify %s", request.Model, c.catalog[0].ID)
	case provider.HasImages(request.Messages):
		return newError(provider.ErrBadRequest, "image input is not supported; remove the images, or specify another model")
	case request.RequiredTool != "" && !request.NoToolCalls:
		return newError(provider.ErrBadRequest, "tool calls are not supported; remove RequiredTool, or specify another model")
	}
	return nil
}

func newError(kind error, format string, values ...any) *provider.Error {
	return &provider.Error{Kind: kind, Message: fmt.Sprintf(format, values...)}
}
