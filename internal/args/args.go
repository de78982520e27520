// Package args declares a tool's arguments once, for both its JSON Schema and
// the decoding of a call, in the manner of package flag.
package args

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// A Set is the declared arguments of one call.
type Set struct{ params []*Param }

// A Param is one declared argument.
type Param struct {
	Name, Description string
	// IsListed is true if [Set.Schema] includes the argument.
	IsListed bool

	schemaMembers             string
	hasListedDescription      bool
	isRequired, isInheritable bool
	isGiven, isInherited      bool
	setValue                  func(json.RawMessage) error
	getValue                  func() ([]byte, error)
}

// Add declares an argument that is decoded into target. It is accepted, but not listed in the schema.
func (s *Set) Add[T any](name string, target *T, kind Kind[T], description string) *Param {
	p := &Param{Name: name, Description: description, schemaMembers: kind.Schema}
	p.getValue = func() ([]byte, error) { return json.Marshal(*target) }
	p.setValue = func(raw json.RawMessage) error {
		value, err := kind.Parse(raw)
		if err == nil {
			*target = value
		}
		return err
	}
	s.params = append(s.params, p)
	return p
}

// List adds the argument to the schema, without its description.
func (p *Param) List() *Param {
	p.IsListed = true
	return p
}

// ListWithDescription adds the argument and its description to the schema.
func (p *Param) ListWithDescription() *Param {
	p.hasListedDescription = p.Description != ""
	return p.List()
}

// Schema returns the JSON Schema of the argument's value.
func (p *Param) Schema() json.RawMessage { return json.RawMessage("{" + p.schemaMembers + "}") }

// Require makes a call without the argument an error.
func (p *Param) Require() *Param {
	p.isRequired = true
	return p
}

// Inherit makes later calls on the same thread inherit the argument.
func (p *Param) Inherit() *Param {
	p.isInheritable = true
	return p
}

// Decode sets the declared arguments from a JSON object, and returns the names
// of the unknown ones. Null and the empty string count as absent.
func (s *Set) Decode(raw json.RawMessage) (unknown []string, err error) {
	var fields map[string]json.RawMessage
	if len(bytes.TrimSpace(raw)) > 0 {
		err := json.Unmarshal(unquoteJSON(raw, '{'), &fields)
		if _, isWrongType := errors.AsType[*json.UnmarshalTypeError](err); isWrongType {
			return nil, errors.New("the arguments must be one JSON object")
		} else if err != nil {
			return nil, fmt.Errorf("the arguments are not valid JSON: %w", err)
		}
	}
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return isAbsent(value) })
	var errs []error
	for _, p := range s.params {
		errs = append(errs, p.decodeValue(fields[p.Name]))
		delete(fields, p.Name)
	}
	return slices.Sorted(maps.Keys(fields)), errors.Join(errs...)
}

func (p *Param) decodeValue(value json.RawMessage) error {
	if value != nil {
		err := p.setValue(value)
		p.isGiven = err == nil || !isQuotedNull(value)
		if err != nil && p.isGiven {
			return fmt.Errorf("%s %w", p.Name, err)
		}
	}
	if p.isRequired && !p.isGiven {
		return fmt.Errorf("%s is required", p.Name)
	}
	return nil
}

// IsGiven reports whether the call itself contained any argument in names.
func (s *Set) IsGiven(names ...string) bool {
	return slices.ContainsFunc(s.params, func(p *Param) bool { return p.isGiven && slices.Contains(names, p.Name) })
}

// Has reports whether any argument in names was given or inherited.
func (s *Set) Has(names ...string) bool {
	return slices.ContainsFunc(s.params, func(p *Param) bool { return (p.isGiven || p.isInherited) && slices.Contains(names, p.Name) })
}

// Ignore accepts arguments that have no effect.
func (s *Set) Ignore(names ...string) {
	for _, name := range names {
		s.Add(name, new(string), Text(), "Accepted for compatibility; it has no effect")
	}
}

// Params returns the declared arguments, in order.
func (s *Set) Params() []*Param { return s.params }

// Names lists the declared arguments.
func (s *Set) Names() []string { return lists.Map(s.params, func(p *Param) string { return p.Name }) }

// CountGiven returns how many declared arguments the call contained.
func (s *Set) CountGiven() int {
	return len(lists.Filter(s.params, func(p *Param) bool { return p.isGiven }))
}

// InheritedValues returns the decoded values that later calls inherit.
func (s *Set) InheritedValues() map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for _, p := range s.params {
		if p.isGiven && p.isInheritable {
			values[p.Name], _ = p.getValue() // it was decoded from JSON, so it encodes
		}
	}
	return values
}

// Inherit fills absent arguments from an earlier call's [Set.InheritedValues]: all of
// them, or only those in names.
func (s *Set) Inherit(values map[string]json.RawMessage, names ...string) {
	for _, p := range s.params {
		if value := values[p.Name]; p.isInheritable && !p.isGiven && !isAbsent(value) && (names == nil || slices.Contains(names, p.Name)) {
			p.isInherited = p.setValue(value) == nil
		}
	}
}

// Schema returns the JSON Schema of the listed arguments, in the order declared.
func (s *Set) Schema() json.RawMessage {
	var properties, required []string
	for _, p := range s.params {
		if !p.IsListed {
			continue
		}
		property := quoteJSON(p.Name) + ":{" + p.schemaMembers
		if p.hasListedDescription {
			property += `,"description":` + quoteJSON(p.Description)
		}
		properties = append(properties, property+"}")
		if p.isRequired {
			required = append(required, quoteJSON(p.Name))
		}
	}
	schema := `{"type":"object","properties":{` + strings.Join(properties, ",") + "}"
	if len(required) > 0 {
		schema += `,"required":[` + strings.Join(required, ",") + "]"
	}
	return json.RawMessage(schema + "}")
}

func isAbsent(raw json.RawMessage) bool {
	return len(raw) == 0 || string(raw) == "null" || string(raw) == `""`
}

// isQuotedNull reports whether raw is a string in which a client or model spelled out a missing value.
func isQuotedNull(raw json.RawMessage) bool {
	return len(raw) <= len(`"undefined"`) && lists.ContainsFold([]string{`"null"`, `"none"`, `"nil"`, `"undefined"`}, string(raw))
}

func quoteJSON(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}
