package settings

import (
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/nearest"
)

// projectPrefixes start the names of this program's variables.
const projectPrefixes = "EX_ EXAI_ KIMI_ MOONSHOT_ GLM_ ZHIPUAI_ ZAI_ OPENROUTER_ CUSTOM_ LEAN_ ROUTER_"

// legacyPrefixes start the names of variables that EX or PAL reads and this program ignores.
const legacyPrefixes = `ACTIVITY_ AGENTIC_ ALLOW_AUGGIE ANALYZE_ALLOW_ CLAUDE_DEFAULT CLIENT_DEFAULT CORS_ORIGINS DEFAULT_THINKING_MODE
	DISABLE_TOOL_ANNOTATIONS ENABLE_CONSENSUS_ ENABLE_INTELLIGENT_ FALLBACK_ON_FAILURE MAX_CONSENSUS_ MIN_CONSENSUS_
	MCP_ALT_PATHS MCP_BASE_PATH MCP_REMOTE_ SEARCH_BACKEND SECURE_INPUTS_ SLIM_SCHEMAS VALIDATE_PROVIDERS_ WORKFLOW_STEP_
	THINKDEEP_ THINK_ROUTING_ EXPERT_FALLBACK_ EXPERT_ANALYSIS_T EX_AUTOCONTINUE_ EX_WATCHDOG_ EX_HEARTBEAT_ EX_TOOL_TIMEOUT_
	GLM_THINKING_MODE PAL_MCP_ ZEN_MCP_ COMPOSE_PROJECT_NAME
	GEMINI_API_KEY OPENAI_API_KEY XAI_API_KEY DIAL_API_KEY AZURE_OPENAI_API_VERSION AZURE_OPENAI_USE_ENTRA TAVILY_API_KEY BING_SEARCH_API_KEY`

func hasAnyPrefix(name, prefixes string) bool {
	for prefix := range strings.FieldsSeq(prefixes) {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

func hasProjectPrefix(name string) bool { return hasAnyPrefix(name, projectPrefixes) }

func isLegacyName(name string) bool { return hasAnyPrefix(name, legacyPrefixes) }

// A nameMatcher finds the setting that an unknown name misspells. It compares names word by
// word, because the edit distance of entire names cannot distinguish a typo from another
// vendor's variable: XAI_ALLOWED_MODELS is 3 edits from GLM_ALLOWED_MODELS.
type nameMatcher struct {
	names []string
	words [][]string
}

func newNameMatcher(knownNames []string) nameMatcher {
	matcher := nameMatcher{names: knownNames}
	for _, name := range knownNames {
		matcher.words = append(matcher.words, splitWords(name))
	}
	return matcher
}

func splitWords(name string) []string {
	return strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r == '_' || r == '.' })
}

// findIntendedName returns the nearest known name that name misspells, or "". If isInFile is true,
// it also matches a missing, extra or reordered word; in the environment, such a name
// (ALLOWED_HOSTS, AUTH_TOKEN) usually belongs to another program.
func (m nameMatcher) findIntendedName(name string, isInFile bool) string {
	words := splitWords(name)
	var candidates []string
	for index, knownWords := range m.words {
		if len(words) > 0 && knownWords[0] == "XAI" && (words[0] == "ZAI" || words[0] == "EXAI") {
			continue // these prefixes are not typos, and their keys must not be sent to xAI
		}
		if isMisspelling(words, knownWords) || isInFile && isRearrangement(words, knownWords) {
			candidates = append(candidates, m.names[index])
		}
	}
	if len(candidates) == 0 || isLegacyName(name) {
		return ""
	}
	return append(nearest.FindNames(name, candidates, 1), candidates[0])[0]
}

// isMisspelling reports whether words has typos of knownWords, or differs only in its separators.
func isMisspelling(words, knownWords []string) bool {
	if len(words) == len(knownWords) && slices.EqualFunc(words, knownWords, isSimilarWord) {
		return true
	}
	return len(words) > 0 && words[0][0] == knownWords[0][0] && strings.Join(words, "") == strings.Join(knownWords, "")
}

// isRearrangement reports whether words is knownWords with one word missing, with
// an extra EX prefix, in another order, or with one typo and other separators.
func isRearrangement(words, knownWords []string) bool {
	if len(words) > 1 && len(words) == len(knownWords)-1 {
		for index := range knownWords {
			// Without its vendor prefix, a name such as API_KEY has no single intended setting.
			if (index > 0 || knownWords[0] == "EX") && isMisspelling(words, slices.Concat(knownWords[:index], knownWords[index+1:])) {
				return true
			}
		}
	}
	if len(words) > 1 && words[0] == "EX" && isMisspelling(words[1:], knownWords) {
		return true
	}
	if len(words) == len(knownWords) {
		return slices.Equal(slices.Sorted(slices.Values(words)), slices.Sorted(slices.Values(knownWords)))
	}
	joined, knownJoined := strings.Join(words, ""), strings.Join(knownWords, "")
	return max(len(joined)-len(knownJoined), len(knownJoined)-len(joined)) <= 1 && countEdits(joined, knownJoined) <= 1
}

// isSimilarWord reports whether word equals knownWord or is a typo, transposition or inflection of it.
func isSimilarWord(word, knownWord string) bool {
	if word == knownWord {
		return true
	}
	shorter, longer := word, knownWord
	if len(shorter) > len(longer) {
		shorter, longer = longer, shorter
	}
	switch {
	case len(shorter) >= 3 && strings.HasPrefix(longer, strings.TrimSuffix(shorter, "S")) && len(longer)-len(shorter) <= 4:
		return true // ALLOW and ALLOWED, SECS and SECONDS
	case len(longer)-len(shorter) > 2, !strings.Contains(knownWord[:min(2, len(knownWord))], word[:1]) && word[len(word)-1] != knownWord[len(knownWord)-1]:
		return false
	}
	edits := countEdits(word, knownWord)
	return edits == 1 || edits == 2 && (len(knownWord) >= 7 || slices.Equal(slices.Sorted(slices.Values([]byte(word))), slices.Sorted(slices.Values([]byte(knownWord)))))
}

func countEdits(first, second string) int {
	edits, _ := nearest.ComputeDistance(first, second)
	return edits
}

// findTypoTarget returns the element of knownNames that name misspells, or "".
func findTypoTarget(name string, knownNames []string) string {
	return newNameMatcher(knownNames).findIntendedName(name, false)
}

func formatSuggestion(intendedName string) string {
	if intendedName == "" {
		return ""
	}
	return "; did you mean " + intendedName + "?"
}
