package provider

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

const (
	// defaultOutputTokens is the default limit for reasoning and response text together.
	defaultOutputTokens = 32768
	// defaultWindowTokens is assumed for a model whose context window is unknown.
	defaultWindowTokens = 128_000
)

// Strength is a workload for which a model is its provider's preferred model.
type Strength string

// The strengths that routing rules select by.
const (
	Fast   Strength = "fast"
	Deep   Strength = "deep"
	Long   Strength = "long"
	Vision Strength = "vision"
)

// A Model describes the capabilities of one model. A zero limit means unknown.
type Model struct {
	ID       string
	Aliases  []string
	Provider string // the Name of the provider that serves the model
	Vendor   string // the model's developer, if that is not the provider
	// RouterPath lists the nested routers that lead to Provider, outermost first and
	// separated by slashes. It is empty for a router's direct providers.
	RouterPath string

	Window    int // the context window: input and output tokens together
	MaxOutput int
	Price     *Price // nil if unknown

	Images  bool // supports image input
	NoTools bool // is known not to support tool calls
	Search  bool // web search is supported and enabled
	Local   bool // runs on the user's server, so its input must not be sent to a hosted model

	// Strengths make a model a preferred candidate for routing.
	Strengths []Strength
	// Retired models are never selected automatically. Successor is the replacement's ID.
	Retired   bool
	Successor string
}

// Price is in USD per million tokens.
type Price struct {
	Input, Cached, Output float64
	// CacheWrite is the price of input that is written to the prompt cache. Zero means Input.
	CacheWrite float64 `json:"cache_write,omitzero"`
	// Tier, if not zero, raises the prices of a request with a long input.
	Tier PriceTier `json:"tier,omitzero"`
}

// A PriceTier multiplies the prices of all tokens of a request that has more than
// AboveTokens input tokens. InputFactor also applies to cache reads and writes.
type PriceTier struct {
	AboveTokens  int     `json:"above_tokens"`
	InputFactor  float64 `json:"input_factor"`
	OutputFactor float64 `json:"output_factor"`
}

// Is reports whether name equals m.ID or one of m.Aliases, ignoring case.
func (m Model) Is(name string) bool {
	equalsName := func(candidate string) bool { return strings.EqualFold(candidate, name) }
	return equalsName(m.ID) || slices.ContainsFunc(m.Aliases, equalsName)
}

// InputLimit returns the context window minus an output reserve of
// min(window/8, 32768) tokens. An unknown window counts as 128,000 tokens.
func (m Model) InputLimit() int {
	window := m.Window
	if window <= 0 {
		window = defaultWindowTokens
	}
	return window - min(window/8, defaultOutputTokens)
}

// The errors of [Model.CheckNeeds].
var (
	errRetired         = errors.New("is retired")
	errNoImageInput    = errors.New("does not support image input")
	errNoToolCalls     = errors.New("does not support tool calls")
	errInputLimitBelow = errors.New("has an input limit below the input size")
)

// CheckNeeds returns nil if m is eligible for a request: m is not retired, supports
// needs.Images and needs.Tools, and has an input limit of at least needs.Tokens. The
// error text is a predicate, such as "is retired", to be prefixed with the model ID.
func (m Model) CheckNeeds(needs Needs) error {
	switch {
	case m.Retired:
		return errRetired
	case needs.Images && !m.Images:
		return errNoImageInput
	case needs.Tools && m.NoTools:
		return errNoToolCalls
	case m.InputLimit() < needs.Tokens:
		return errInputLimitBelow
	}
	return nil
}

// Priced returns usage with the cost of its tokens at m.Price added to CostUSD.
// usage must be that of one request, because its input size selects the price tier.
func (m Model) Priced(usage Usage) Usage {
	if m.Price == nil {
		usage.Unpriced = true
		return usage
	}
	price := m.Price
	inputCost := float64(usage.InputTokens-usage.CachedTokens-usage.CacheWriteTokens)*price.Input +
		float64(usage.CachedTokens)*price.Cached + float64(usage.CacheWriteTokens)*cmp.Or(price.CacheWrite, price.Input)
	outputCost := float64(usage.OutputTokens) * price.Output
	if tier := price.Tier; tier.AboveTokens > 0 && usage.InputTokens > tier.AboveTokens {
		inputCost, outputCost = inputCost*tier.InputFactor, outputCost*tier.OutputFactor
	}
	usage.CostUSD += (inputCost + outputCost) / 1e6
	return usage
}

// computeCost returns an upper bound, in which all input is written to the prompt cache.
func (m Model) computeCost(inputTokens, outputTokens int) Cost {
	return convertToCost(m.Priced(Usage{InputTokens: inputTokens, CacheWriteTokens: inputTokens, OutputTokens: outputTokens}))
}

// FindModel returns the model with the given ID or alias. An ID takes precedence over an alias.
func FindModel(models []Model, name string) (Model, bool) {
	index := slices.IndexFunc(models, func(model Model) bool { return strings.EqualFold(model.ID, name) })
	if index < 0 {
		index = slices.IndexFunc(models, func(model Model) bool { return model.Is(name) })
	}
	if index < 0 {
		return Model{}, false
	}
	return models[index], true
}

// IsAuto reports whether a model name requests automatic selection: it is empty
// or "auto", ignoring case and surrounding whitespace.
func IsAuto(name string) bool {
	name = strings.TrimSpace(name)
	return name == "" || strings.EqualFold(name, "auto")
}
