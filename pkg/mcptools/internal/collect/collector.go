// Package collect reads what the caller specified: files, attachments, images and git changes.
package collect

import (
	"context"
	"fmt"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const maxImages = 20

// A Collector reads the inputs of one call.
type Collector struct {
	Access   workspace.Config
	Recorder *calllog.Recorder
	// ListClientRoots requests the MCP client's roots. It is nil if there is no client.
	ListClientRoots func(context.Context) ([]string, error)
	// MaxTokens is the call's token cap. A review of more text fails before its lines are built.
	MaxTokens int
	// Graph finds the functions that enclose the hunks of a diff.
	Graph *codegraph.Index

	workspace *workspace.Workspace
}

// OpenWorkspace returns the call's view of the file system. The first call may
// request the client's roots, so a call that reads no path does not open it.
func (c *Collector) OpenWorkspace(ctx context.Context) (*workspace.Workspace, error) {
	if c.workspace != nil {
		return c.workspace, nil
	}
	config := c.Access
	config.Redactor = c.Recorder.Redactor
	if config.Local && len(config.Roots) == 0 && c.ListClientRoots != nil {
		var err error
		if config.ClientRoots, err = c.ListClientRoots(ctx); err != nil {
			return nil, err
		}
	}
	c.workspace = workspace.New(config)
	return c.workspace, nil
}

// withExclusions returns a collector whose workspace does not contain the files that match exclusions.
func (c *Collector) withExclusions(ctx context.Context, exclusions []Exclusion) (*Collector, error) {
	for _, exclusion := range exclusions {
		if len(exclusion.Globs) == 0 {
			continue
		}
		files, err := c.OpenWorkspace(ctx)
		if err != nil {
			return nil, err
		}
		c = new(*c)
		if c.workspace, err = files.WithExclusions(exclusion.Directory, exclusion.Globs); err != nil {
			return nil, callerror.Invalidf("%w", err)
		}
	}
	return c, nil
}

// MakeAbsolute returns paths with the relative ones made absolute, so that a server
// in another project directory can continue the thread.
func (c *Collector) MakeAbsolute(ctx context.Context, paths []string) ([]string, error) {
	var absolutePaths []string
	for _, path := range paths {
		if !document.IsDataURL(path) {
			files, err := c.OpenWorkspace(ctx)
			if err != nil {
				return nil, err
			}
			path = files.AbsoluteName(path)
		}
		absolutePaths = append(absolutePaths, path)
	}
	return absolutePaths, nil
}

// ReadImages loads images from paths and data URLs.
func (c *Collector) ReadImages(ctx context.Context, sources []string) ([]provider.Image, error) {
	if len(sources) > maxImages {
		return nil, fmt.Errorf("%d images exceed the limit of %d; send fewer images", len(sources), maxImages)
	}
	var images []provider.Image
	for i, source := range sources {
		files, err := c.OpenWorkspace(ctx)
		if err != nil {
			return nil, err
		}
		mime, data, err := files.ReadImage(source)
		if err != nil {
			return nil, fmt.Errorf("image %d cannot be sent: %w", i+1, err)
		}
		images = append(images, provider.Image{MIME: mime, Data: data})
	}
	return images, nil
}
