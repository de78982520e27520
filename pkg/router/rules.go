package router

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	longContextTokens     = 48_000
	veryLongContextTokens = 128_000
	defaultRuleName       = "default"
)

// A Rule ranks the models for a class of requests. A model that is not allowed, or
// that fails [provider.Model.CheckNeeds], is never selected.
type Rule struct {
	// Name and Reason are copied to the decision.
	Name, Reason string
	// When reports whether the rule matches; nil always matches. If Needs.Words
	// contains a web search keyword, Needs.Search is already [provider.SearchEnabled].
	When func(provider.Needs) bool

	// Model, if set, is the first choice. It may belong to any provider of the router.
	Model string
	// ModelFilter, if set, ranks the models that it accepts before all others. If
	// it accepts none, the rule does not match.
	ModelFilter func(provider.Model) bool
	// Provider is the preferred provider. In a rule that you define, it may be outside
	// the default of [Router.AutoProviders], but not outside a [WithAutoProviders] list.
	Provider string
	// Compare, if set, orders the models of the other providers.
	Compare func(a, b provider.Model) int
	// Strength orders the models of one provider.
	Strength provider.Strength

	// builtinProvider is the original Provider of a built-in rule.
	builtinProvider string
}

// DefaultRules returns the rules web_cue, very_long_context, long_context, vision
// and default, in a new slice that the caller may modify.
func DefaultRules() []Rule {
	return []Rule{
		newBuiltinRule(Rule{
			Name: "web_cue", Reason: "the request requires a web search", Provider: glm, Strength: provider.Fast,
			When:        func(needs provider.Needs) bool { return needs.Search == provider.SearchEnabled },
			ModelFilter: func(model provider.Model) bool { return model.Search },
		}),
		newBuiltinRule(Rule{
			Name: "very_long_context", Reason: "the input is over 128,000 tokens", Provider: kimi, Strength: provider.Long,
			When: func(needs provider.Needs) bool { return needs.Tokens > veryLongContextTokens },
		}),
		newBuiltinRule(Rule{
			Name: "long_context", Reason: "the input is over 48,000 tokens", Provider: kimi, Strength: provider.Long,
			When: func(needs provider.Needs) bool { return needs.Tokens > longContextTokens },
		}),
		newBuiltinRule(Rule{
			Name: "vision", Reason: "the input has images", Provider: glm, Strength: provider.Vision,
			When: func(needs provider.Needs) bool { return needs.Images },
		}),
		newDefaultRule(),
	}
}

func newBuiltinRule(rule Rule) Rule {
	rule.builtinProvider = rule.Provider
	return rule
}

func newDefaultRule() Rule {
	return newBuiltinRule(Rule{Name: defaultRuleName, Reason: "no other rule applies", Provider: glm, Strength: provider.Fast})
}

// buildRules applies the options to r.rules. The last rule in the result always matches.
func (r *Router) buildRules() []Rule {
	var rules []Rule
	for _, rule := range append(r.rules, newDefaultRule()) {
		if rule.Name == defaultRuleName {
			rules = append(rules, r.buildPreferenceRules()...)
			if !provider.IsAuto(r.defaultModel) {
				rule.Model = r.defaultModel
			}
		} else if r.profile == Quality && rule.Strength == provider.Fast {
			rule.Strength = provider.Deep
		}
		if r.preferLargestWindow && rule.Strength == provider.Long {
			rule.Compare = compareLargestWindowFirst
		}
		rules = append(rules, rule)
	}
	if len(r.listedMembers) > 0 && r.listedMembers[0].name != glm {
		for i := range rules {
			if !rules[i].hasUserProvider() {
				rules[i].Provider = "" // the order of WithAutoProviders applies instead
			}
		}
	}
	return slices.DeleteFunc(rules, func(rule Rule) bool {
		return r.routingDisabled && rule.Name != defaultRuleName || r.profile == Speed && rule.Name == "long_context"
	})
}

// buildPreferenceRules returns the rules that directly precede the default rule.
func (s *settings) buildPreferenceRules() (rules []Rule) {
	if s.preferKimi {
		rule := Rule{
			Name: "prefer_kimi", Reason: "Kimi is preferred for investigations", Provider: kimi, Strength: provider.Deep,
			When:        func(needs provider.Needs) bool { return needs.Deep && needs.Tokens <= longContextTokens },
			ModelFilter: func(model provider.Model) bool { return model.Provider == kimi },
		}
		if s.profile == Speed {
			rule.Strength = provider.Fast
		}
		rules = append(rules, newBuiltinRule(rule))
	}
	if s.profile == Quality {
		rules = append(rules, newBuiltinRule(Rule{Name: "quality", Reason: "the quality profile selects the deep model", Provider: kimi, Strength: provider.Deep}))
	}
	return rules
}

func compareLargestWindowFirst(a, b provider.Model) int {
	return cmp.Compare(b.InputLimit(), a.InputLimit())
}

// hasUserProvider reports whether the user set rule.Provider.
func (rule *Rule) hasUserProvider() bool {
	return rule.Provider != "" && rule.Provider != rule.builtinProvider
}

func (rule *Rule) acceptsCandidate(c *candidate) bool {
	return rule.ModelFilter == nil || rule.ModelFilter(c.Model)
}

func (rule *Rule) prefersCandidate(c *candidate) bool {
	return strings.EqualFold(c.list.member.name, rule.Provider)
}

// compareCandidates returns a negative number if a ranks before b. The order of members breaks ties between providers.
func (rule *Rule) compareCandidates(a, b *candidate, members []*member) int {
	isPreferred := rule.prefersCandidate(a)
	order := cmp.Or(
		lists.CompareTrueFirst(rule.acceptsCandidate(a), rule.acceptsCandidate(b)),
		lists.CompareTrueFirst(isPreferred, rule.prefersCandidate(b)))
	if order == 0 && !isPreferred && rule.Compare != nil {
		order = rule.Compare(a.Model, b.Model)
	}
	return cmp.Or(order,
		slices.Index(members, a.list.member)-slices.Index(members, b.list.member),
		b.scoreStrength(rule.Strength)-a.scoreStrength(rule.Strength))
}
