package router

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A Profile sets the trade-off between latency and response quality.
type Profile string

// The profiles.
const (
	// Balanced uses low effort by default, and high effort if [provider.Needs.Deep] is set.
	Balanced Profile = "balanced"
	// Speed uses the fast model at low effort, and disables the rule long_context.
	Speed Profile = "speed"
	// Quality uses the deep model at high effort.
	Quality Profile = "quality"
)

type settings struct {
	name                string
	rules               []Rule
	profile             Profile
	preferKimi          bool
	preferLargestWindow bool
	routingDisabled     bool
	sentinels           []string
	defaultModel        string
	allowedModels       map[string][]string
	targets             []target
	autoProviders       []string
}

type target struct {
	provider string
	strength provider.Strength
	model    string
}

// An Option configures a [Router].
type Option func(*settings)

// WithName sets the router's name, which must be unique among the providers of an enclosing router.
func WithName(name string) Option {
	return func(s *settings) { s.name = cmp.Or(strings.ToLower(name), s.name) }
}

// WithRules replaces [DefaultRules]. The first matching rule applies. The built-in
// rule "default" is appended, so that one rule always matches.
func WithRules(rules ...Rule) Option { return func(s *settings) { s.rules = slices.Clone(rules) } }

// WithProfile sets the profile. The default is [Balanced].
func WithProfile(profile Profile) Option { return func(s *settings) { s.profile = profile } }

// WithPreferKimi routes requests with [provider.Needs.Deep] to Kimi instead of applying the default rule.
func WithPreferKimi(enabled bool) Option { return func(s *settings) { s.preferKimi = enabled } }

// WithPreferLongContext makes the long-context rules rank the models of other
// providers than the preferred one by context window, largest first.
func WithPreferLongContext(enabled bool) Option {
	return func(s *settings) { s.preferLargestWindow = enabled }
}

// WithRouting disables all rules except the default rule if enabled is false.
// Ineligible models are still skipped, and requests still fail over.
func WithRouting(enabled bool) Option { return func(s *settings) { s.routingDisabled = !enabled } }

// WithSentinels sets the model names that request automatic selection, replacing
// "glm-4.5-flash". The empty name and "auto" always request it.
func WithSentinels(names ...string) Option {
	return func(s *settings) { s.sentinels = slices.Clone(names) }
}

// WithAllowedModels restricts a provider to the models with these IDs or aliases, for
// specified models, automatic selection and failover. With no names, all are allowed.
func WithAllowedModels(providerName string, names ...string) Option {
	return func(s *settings) {
		if s.allowedModels == nil {
			s.allowedModels = map[string][]string{}
		}
		s.allowedModels[strings.ToLower(providerName)] = slices.Clone(names)
	}
}

// WithTarget sets a provider's preferred model for a strength. A retired model is
// replaced by its successor. A later option overrides an earlier one; an empty model is ignored.
func WithTarget(providerName string, strength provider.Strength, model string) Option {
	return func(s *settings) {
		if model != "" {
			s.targets = append(s.targets, target{providerName, strength, model})
		}
	}
}

// WithAutoProviders lists, in order of preference, the providers that automatic
// selection and failover may use. With no names, the default of [Router.AutoProviders]
// applies. Unless the first configured provider in the list is "glm", the list's
// order replaces the provider preferences of [DefaultRules].
func WithAutoProviders(names ...string) Option {
	return func(s *settings) { s.autoProviders = slices.Clone(names) }
}

// WithDefaultModel sets the [Rule.Model] of the default rule.
func WithDefaultModel(model string) Option { return func(s *settings) { s.defaultModel = model } }

func (s *settings) selectEffort(deep bool) provider.Effort {
	if s.profile == Quality || deep && s.profile != Speed {
		return provider.EffortHigh
	}
	return provider.EffortLow
}

func (s *settings) listReferencedProviders() []string {
	return slices.Concat(slices.Sorted(maps.Keys(s.allowedModels)), s.autoProviders,
		lists.Map(s.targets, func(t target) string { return t.provider }),
		lists.Map(s.rules, func(rule Rule) string { return rule.Provider }))
}
