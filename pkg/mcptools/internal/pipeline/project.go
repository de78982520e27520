package pipeline

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/collect"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/review"
)

// collectWithProjectConfig collects the inputs of request. For a review it applies the excludes of
// .ex-review.json, adds the project rules to the context, and sets the dismissals of request.Review.
//
// The repositories and their base revisions are known only after collection. The first attempt therefore
// uses the excludes of the working tree, and is repeated if those of the applicable version differ.
func (p *Pipeline) collectWithProjectConfig(ctx context.Context, request Request, thread *conversation.Thread) (*document.Set, error) {
	if request.Review == nil || !request.Review.IsCodeReview {
		return p.collector.Collect(ctx, request.Request, thread)
	}
	project := review.Project{Recorder: p.recorder, TrustChange: request.Review.TrustChange, OpenWorkspace: p.collector.OpenWorkspace}
	predicted, err := project.PredictExclusions(ctx, listLikelyPaths(request, thread))
	if err != nil {
		return nil, err
	}
	set, collector, err := p.collectExcluding(ctx, request.Request, thread, predicted)
	if err != nil {
		return set, err
	}
	config, err := project.LoadConfig(ctx, set)
	if err == nil && !reflect.DeepEqual(predicted, config.Exclusions) {
		set, collector, err = p.collectExcluding(ctx, request.Request, thread, config.Exclusions)
	}
	if err != nil {
		return set, err
	}
	request.Review.Dismissals = config.Dismissals
	err = project.AddRules(ctx, set, request.Review.Standards)
	review.OmitConfigFile(set)
	p.collector = collector
	return set, err
}

// collectExcluding collects with a copy of the collector, because a collector retains its exclusions.
func (p *Pipeline) collectExcluding(ctx context.Context, request collect.Request, thread *conversation.Thread, exclusions []collect.Exclusion) (*document.Set, *collect.Collector, error) {
	collector := new(*p.collector)
	request.Exclusions = slices.Concat(request.Exclusions, exclusions)
	set, err := collector.Collect(ctx, request, thread)
	return set, collector, err
}

// listLikelyPaths returns paths in the repositories that request will probably read.
func listLikelyPaths(request Request, thread *conversation.Thread) []string {
	switch {
	case request.RequiresChange || request.HasChangeOptions || request.Patch != "":
		return append([]string{cmp.Or(request.Change.Path, ".")}, request.Inputs.Files...)
	case request.Inputs.HasText():
		return request.Inputs.Files
	case request.DefaultsToProject && len(thread.Turns) == 0:
		return []string{"."}
	}
	return thread.ListLastPaths()
}
