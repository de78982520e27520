package codegraph

import (
	"cmp"
	"go/token"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// maxDescriptionWords is the number of words of a description that are looked up.
const maxDescriptionWords = 60

const stopWords = `a an and are as at be by call called callees caller callers calls chain class code dependencies do does execution
	file find flow for from function how i in into is it its list me method module of on or path please show that the this
	through to trace understand use used uses want what when where which who why with`

var getNamePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("`?(?:\\(\\*?\\w+\\)\\.|[\\pL\\d_$]|[./:#>-]+[\\pL\\d_$])+[(`]?")
})

// rankNames returns the possible targets in description, with those that are written like code first.
// It adds the files that description mentions to the preferred ones.
func (t *targetFinder) rankNames(description string) []string {
	var byRank [4][]string
	isNew := lists.NewDuplicateFilter[string]()
	for _, written := range getNamePattern().FindAllString(description, maxTargetBytes) {
		name := strings.TrimRight(strings.TrimPrefix(written, "`"), "(`")
		rank := 3
		switch {
		case len(name) > maxTargetBytes:
			continue
		case strings.Contains(name, ".") && len(t.findFiles(name)) > 0:
			rank = 2
			t.preferred = append(t.findFiles(name), t.preferred...)
		case name != written || strings.ContainsAny(name, "._:#") || strings.ContainsFunc(name[1:], unicode.IsUpper):
			rank = 0
		case source.ContainsWord(stopWords, strings.ToLower(name)):
			continue
		case token.IsExported(name):
			rank = 1
		}
		if isNew(name) {
			byRank[rank] = append(byRank[rank], name)
		}
	}
	return slices.Concat(byRank[:]...)
}

// matchDescription returns the definitions of the first name in description that
// has any, and that name. The other words of description disambiguate them.
func (t *targetFinder) matchDescription(description string) (matches []*source.Definition, target string) {
	names := t.rankNames(description)
	for _, name := range lists.Take(names, maxDescriptionWords) {
		if matches = t.matchTarget(name); len(matches) == 0 {
			target = cmp.Or(target, name)
			continue
		}
		if outer := matches[0]; len(matches) == 1 && outer.Kind != source.KindFunction { // "the login method of Session"
			if members := lists.Filter(outer.File.Definitions, func(member *source.Definition) bool {
				return member.Kind == source.KindFunction && member.IsTarget() && !member.IsConstructor() &&
					(member.Owner == outer.GetQualifiedName() || outer.Kind == source.KindModule) && slices.Contains(names, member.Name)
			}); len(members) > 0 {
				matches = source.DeduplicateNodes(members)
			}
		}
		return lists.FilterOrAll(matches, func(match *source.Definition) bool { return slices.Contains(names, match.Owner) }), name
	}
	return nil, target
}
