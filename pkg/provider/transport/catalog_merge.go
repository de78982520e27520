package transport

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

func (e *CatalogEntry) getProviderName() string {
	if !e.IsCustom && strings.Contains(e.ID, "/") {
		return cmp.Or(e.Provider, "openrouter")
	}
	return cmp.Or(e.Provider, "custom")
}

func (e *CatalogEntry) applyToModel(model *provider.Model) {
	model.Aliases = slices.Concat(model.Aliases, e.Aliases)
	model.Window, model.MaxOutput = cmp.Or(e.Window, model.Window), cmp.Or(e.MaxOutput, model.MaxOutput)
	model.Price, model.Successor = cmp.Or(e.Price, model.Price), cmp.Or(e.Successor, model.Successor)
	if e.Images != nil {
		model.Images = *e.Images
	}
	if e.Tools != nil {
		model.NoTools = !*e.Tools
	}
	if e.Retired != nil {
		model.Retired = *e.Retired
	}
	if e.Strengths != nil {
		model.Strengths = e.Strengths
	}
}

func (c *Client) parseBuiltinCatalog() []provider.Model {
	if c.service.Catalog == nil {
		return nil
	}
	entries, err := ParseCatalog(c.service.Catalog)
	if err != nil {
		panic("transport: Service.Catalog of " + c.service.Name + " is invalid: " + err.Error())
	}
	models := make([]provider.Model, len(entries))
	for index := range entries {
		models[index].ID = entries[index].ID
		entries[index].applyToModel(&models[index])
	}
	return models
}

// mergeModels merges the built-in catalog, the server's list and the user's overrides, in increasing precedence.
func (c *Client) mergeModels(listedModels []provider.Model) []provider.Model {
	builtinModels := c.getBuiltinModels()
	models := slices.Clone(builtinModels)
	for _, listed := range listedModels {
		if index := findModelIndex(builtinModels, listed.ID); index >= 0 {
			(&CatalogEntry{Window: listed.Window, MaxOutput: listed.MaxOutput, Price: listed.Price}).applyToModel(&models[index])
		} else {
			models = append(models, listed)
		}
	}
	for index := range models {
		c.describeModel(&models[index])
	}
	return c.promoteDefaultModel(c.applyOverrides(models))
}

func (c *Client) applyOverrides(models []provider.Model) []provider.Model {
	preferredCount := 0
	for _, entry := range c.endpoint.Overrides {
		index := findModelIndex(models, entry.ID)
		// An entry without a provider also applies to any custom server that lists the model.
		if !strings.EqualFold(entry.getProviderName(), c.Name()) && (index < 0 || entry.Provider != "" || c.service.Catalog != nil) {
			continue
		}
		if index < 0 {
			index = len(models)
			models = append(models, c.newUnlistedModel(entry.ID))
		}
		for otherIndex := range models {
			// The entry's aliases are removed from every model that has them.
			models[otherIndex].Aliases = slices.DeleteFunc(slices.Clone(models[otherIndex].Aliases), provider.Model{Aliases: entry.Aliases}.Is)
		}
		entry.applyToModel(&models[index])
		if len(entry.Strengths) > 0 && index >= preferredCount {
			moveModel(models, index, preferredCount)
			preferredCount++
		}
	}
	return models
}

// promoteDefaultModel moves the default model to the front, and gives it each strength
// that no model has. Without a catalog, the first listed model is the default.
func (c *Client) promoteDefaultModel(models []provider.Model) []provider.Model {
	name, index := c.endpoint.DefaultModel, 0
	if name == "" && (c.service.Catalog != nil || len(models) == 0) {
		return models
	}
	if name != "" {
		if index = findModelIndex(models, name); index < 0 {
			index = len(models)
			models = append(models, c.newUnlistedModel(name))
		}
	}
	moveModel(models, index, 0)
	defaultModel := &models[0]
	for _, strength := range validStrengths {
		isAssigned := slices.ContainsFunc(models, func(model provider.Model) bool { return slices.Contains(model.Strengths, strength) })
		if !isAssigned && (strength != provider.Vision || defaultModel.Images) {
			defaultModel.Strengths = append(slices.Clip(defaultModel.Strengths), strength)
		}
	}
	return models
}

// newUnlistedModel assumes every capability, so that the server validates the request.
func (c *Client) newUnlistedModel(modelID string) provider.Model {
	model := provider.Model{ID: modelID, Images: true}
	c.describeModel(&model)
	return model
}

func (c *Client) describeModel(model *provider.Model) {
	model.Provider, model.Search = c.Name(), c.canSearch() && !model.NoTools
	model.Local = c.Hosting(model.ID) == provider.HostingLocal
	if c.service.Describe != nil {
		c.service.Describe(&c.endpoint.Config, model)
	}
}

func findModelIndex(models []provider.Model, name string) int {
	match, found := provider.FindModel(models, name)
	return slices.IndexFunc(models, func(model provider.Model) bool { return found && model.ID == match.ID })
}

// moveModel moves a model to a lower or equal index, and preserves the order of the others.
func moveModel(models []provider.Model, fromIndex, toIndex int) {
	model := models[fromIndex]
	copy(models[toIndex+1:fromIndex+1], models[toIndex:fromIndex])
	models[toIndex] = model
}
