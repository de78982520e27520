// Package glm is the adapter for the GLM models of Z.ai and Zhipu BigModel.
package glm

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"image"
	_ "image/jpeg" // for image.DecodeConfig
	_ "image/png"
	"math"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

// The base URLs. A key is valid only in the region that issued it.
const (
	InternationalURL = "https://api.z.ai/api/paas/v4" // the default
	ChinaURL         = "https://open.bigmodel.cn/api/paas/v4"
	// CodingPlanURL is restricted by Z.ai's terms to approved tools. Use by other clients may get the account banned.
	CodingPlanURL = "https://api.z.ai/api/coding/paas/v4"
)

const (
	maxOutputTokens = 131072
	maxImageBytes   = 5 << 20
	maxImageSide    = 6000
	minTopP         = 0.01
)

//go:embed models.json
var catalog []byte

// An Option is [WithSearchEngine] or any option of package openaicompat.
type Option = openaicompat.Option

// New returns the provider "glm". It does not use the network.
func New(key string, options ...Option) *openaicompat.Client {
	return openaicompat.New(openaicompat.Dialect{
		Name:            "glm",
		BaseURL:         InternationalURL,
		NeedsKey:        true,
		Catalog:         catalog,
		ImageTypes:      []string{"image/png", "image/jpeg"},
		ThinkTags:       true,
		Shape:           shapeRequest,
		Adjustments:     []openaicompat.Adjustment{jsonModeAdjustment},
		Classify:        classifyFault,
		ServerSearch:    enableServerSearch,
		ServerSearchUSD: searchUSD,
		Search:          searchWeb,
	}, key, options...)
}

func shapeRequest(_ context.Context, call *openaicompat.Call) error {
	body, request := &call.Body, call.Request
	body.StreamOptions = nil
	body.MaxTokens = min(body.MaxTokens, maxOutputTokens)
	setEffort(call)
	call.ClampTemperature(1)
	if body.Temperature != nil {
		body.Temperature = new(math.Round(*body.Temperature*100) / 100)
		if *body.Temperature == 0 {
			call.Set("do_sample", false)
		}
	}
	if body.TopP != nil && *body.TopP < minTopP {
		call.Notef("%s accepts a top_p of at least %g, so that was sent instead of %g", call.Model.ID, minTopP, *body.TopP)
		body.TopP = new(minTopP)
	}
	call.DropSeed()
	call.LimitStopSequences(1)
	call.DropToolChoice()
	if body.ResponseFormat != nil {
		body.ResponseFormat = &openaicompat.ResponseFormat{Type: "json_object"}
	}
	for index := range request.Messages {
		for _, attachment := range request.Messages[index].Images {
			body.ResponseFormat = nil                                          // JSON mode is not supported with image input
			size, _, _ := image.DecodeConfig(bytes.NewReader(attachment.Data)) // GLM validates an image that cannot be decoded here
			if len(attachment.Data) >= maxImageBytes || max(size.Width, size.Height) > maxImageSide {
				return call.Errorf(provider.ErrBadRequest, "an image must be under 5 MB and at most %d pixels per side; scale it down", maxImageSide)
			}
		}
	}
	return nil
}

// predatesEffort reports whether modelID is older than glm-5.2, which introduced reasoning_effort.
func predatesEffort(modelID string) bool {
	version, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(modelID), "glm-"), "-")
	return strings.HasPrefix(version, "4") || version == "5" || version == "5v" || version == "5.1"
}

func setEffort(call *openaicompat.Call) {
	isMinimal := call.Request.Effort == provider.EffortMinimal
	switch {
	case predatesEffort(call.Model.ID):
		// Thinking is either enabled, which is the default, or disabled.
		if isMinimal {
			call.Set("thinking", map[string]string{"type": "disabled"})
		}
	case isMinimal && call.Model.Is("glm-5.2"):
		call.Body.ReasoningEffort = provider.EffortMinimal
	default:
		call.Body.ReasoningEffort = call.CoarseEffort()
	}
}

// jsonModeAdjustment drops JSON mode after any parameter error, which may not specify the
// parameter. The API reference documents JSON mode only for models without image input.
var jsonModeAdjustment = openaicompat.Adjustment{
	Matches: func(rejection *provider.Error) bool {
		return errors.Is(rejection, provider.ErrBadRequest) && strings.HasPrefix(rejection.Code, "121")
	},
	Apply: func(call *openaicompat.Call, _ *provider.Error) bool {
		if call.Body.ResponseFormat == nil || !call.Model.Images {
			return false
		}
		call.DropJSONMode()
		return true
	},
}
