//go:build cgo

package treesitter

import (
	"embed"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"
)

// queryFiles contains the query of each language. queries/README.md defines their format.
//
//go:embed queries/*.scm
var queryFiles embed.FS

// query is a compiled query file.
type query struct {
	*sitter.Query
	language *sitter.Language
	patterns []patternProperties // by pattern index

	// These rules are indexed by the ID of a node's kind.
	valueRules, typeRules map[uint16]template
	patternRules          map[uint16][]patternRule
}

// patternProperties contains the #set! directives of one pattern.
type patternProperties struct {
	name, member, qualifier, typeExpression, value, arguments template
	modifiers                                                 []conditionalModifier
	hook                                                      string
	extendsToParentEnd                                        bool
}

type conditionalModifier struct {
	name      string
	condition template // nil if the modifier is unconditional
}

// patternRule destructures a binding pattern: each selected child is matched with value, or is bound if it is the node itself.
type patternRule struct {
	children selector
	value    template
}

func compileQuery(language *sitter.Language, fileNames string) (*query, error) {
	var text strings.Builder
	for name := range strings.FieldsSeq(fileNames) {
		content, err := queryFiles.ReadFile("queries/" + name + ".scm")
		if err != nil {
			return nil, err
		}
		text.Write(content)
	}
	compiled, err := sitter.NewQuery(language, text.String())
	if err != nil {
		return nil, *err
	}
	result := &query{
		Query: compiled, language: language,
		valueRules: map[uint16]template{}, typeRules: map[uint16]template{}, patternRules: map[uint16][]patternRule{},
	}
	for line := range strings.Lines(text.String()) {
		if rule, isRule := strings.CutPrefix(strings.TrimSpace(line), ";; "); isRule {
			result.addRule(rule)
		}
	}
	for index := range compiled.PatternCount() {
		result.patterns = append(result.patterns, result.compileProperties(compiled.PropertySettings(index)))
	}
	return result, nil
}

// addRule compiles a line of the form "CONTEXT KIND... = TEMPLATE".
func (q *query) addRule(rule string) {
	header, body, _ := strings.Cut(rule, " = ")
	words := strings.Fields(header)
	for _, kind := range words[1:] {
		id := q.language.IdForNodeKind(kind, true)
		switch words[0] {
		case "value":
			q.valueRules[id] = q.compileTemplate(body)
		case "type":
			q.typeRules[id] = q.compileTemplate(body)
		case "pattern":
			children, value, _ := strings.Cut(body, " ")
			q.patternRules[id] = append(q.patternRules[id], patternRule{q.compileSelector(children), q.compileTemplate(value)})
		}
	}
}

func (q *query) compileProperties(settings []sitter.QueryProperty) (properties patternProperties) {
	templates := map[string]*template{
		"name": &properties.name, "member": &properties.member, "qualifier": &properties.qualifier,
		"type": &properties.typeExpression, "value": &properties.value, "arguments": &properties.arguments,
	}
	for _, setting := range settings {
		switch setting.Key {
		case "hook":
			properties.hook = *setting.Value
		case "until":
			properties.extendsToParentEnd = true
		case "modifiers":
			for word := range strings.FieldsSeq(*setting.Value) {
				modifier := conditionalModifier{name: word}
				if name, condition, isConditional := strings.Cut(word, ":"); isConditional {
					modifier = conditionalModifier{name, q.compileTemplate("{?" + condition + "}")}
				}
				properties.modifiers = append(properties.modifiers, modifier)
			}
		default:
			*templates[setting.Key] = q.compileTemplate(*setting.Value)
		}
	}
	return properties
}
