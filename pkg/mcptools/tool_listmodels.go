package mcptools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jsonobject"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const maxListedModels = 40 // for each provider; OpenRouter has hundreds

func newListModelsTool() *tool {
	return &tool{
		name: "listmodels", logName: "ListModelsTool", isInstant: true, description: "List the models, with context windows and prices.",
		newHandler: func() handler { return handlerFunc(listModels) },
	}
}

// A handlerFunc is a handler without arguments.
type handlerFunc func(context.Context, *call) (*Result, error)

func (handlerFunc) declareArguments(*call) {}

func (f handlerFunc) run(ctx context.Context, c *call) (*Result, error) { return f(ctx, c) }

// A modelInventory lists the usable models by provider.
type modelInventory struct {
	providers        []string
	modelsByProvider map[string][]provider.Model
	errorMessages    []string
}

func (s *Toolset) fetchModelInventory(ctx context.Context) modelInventory {
	inventory := modelInventory{providers: slices.Clone(s.config.host.Providers), modelsByProvider: map[string][]provider.Model{}}
	models, err := s.pipelineConfig.Dispatch.Provider.Models(ctx)
	for _, model := range models {
		if !model.Retired {
			inventory.providers = lists.AppendUnique(inventory.providers, model.Provider)
			inventory.modelsByProvider[model.Provider] = append(inventory.modelsByProvider[model.Provider], model)
		}
	}
	if len(inventory.providers) == 0 && err == nil {
		err = provider.ErrNoProvider
	}
	if err != nil {
		inventory.errorMessages = strings.Split(s.logConfig.DescribeError(err), "\n")
	}
	return inventory
}

func listModels(ctx context.Context, c *call) (*Result, error) {
	inventory := c.toolset.fetchModelInventory(ctx)
	var sections []string
	for _, name := range inventory.providers {
		lines, models := []string{"## " + name}, inventory.modelsByProvider[name]
		for _, model := range lists.Take(models, maxListedModels) {
			lines = append(lines, "- "+textfmt.FormatField("`"+model.ID+"`", describeModel(model)...))
		}
		if len(models) > maxListedModels {
			lines = append(lines, fmt.Sprintf("- and %d more, which can be specified by id", len(models)-maxListedModels))
		}
		sections = append(sections, strings.Join(lines, "\n"))
	}
	return &Result{
		Status: statusSuccess, Content: textfmt.JoinParagraphs(append(sections, inventory.errorMessages...)...),
		extraMetadata: jsonobject.Encode(map[string]int{"configured_providers": len(inventory.providers)}),
	}, nil
}

func describeModel(model provider.Model) []string {
	properties := []string{"window unknown", "price unknown", textfmt.FormatField("aliases", strings.Join(model.Aliases, ", "))}
	if model.Window > 0 {
		properties[0] = fmt.Sprintf("%d tokens", model.Window)
	}
	if model.Price != nil {
		properties[1] = fmt.Sprintf("$%.4g in, $%.4g out per million", model.Price.Input, model.Price.Output)
	}
	if model.Images {
		properties = append(properties, "images")
	}
	if model.Search {
		properties = append(properties, "web search")
	}
	return properties
}
