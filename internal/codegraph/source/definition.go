package source

import (
	"path"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// A Definition is a scope, such as a function, or one of a scope's members, such as a variable.
type Definition struct {
	File   *File
	Parent *Definition // the lexically enclosing scope
	Name   string
	Owner  string // the names of the enclosing definitions, joined by dots

	Kind                     Kind
	Modifiers                Modifiers
	Line, StartLine, EndLine int // Line is that of Name; StartLine includes comments and decorators
	Start, End               int // byte offsets

	Type, Value string  // expressions, as in Symbol; for Go, Value lists the called names
	Import      *Import // nil unless Kind is KindImport
	Members     []*Definition

	membersByName map[string][]*Definition // built on demand for a large scope
}

// Import is what an import statement refers to.
type Import struct{ Module, Member string }

// A Call is a call of a name, or another use of it.
type Call struct {
	Name             string
	Receiver         string // an expression; empty for an unqualified name
	Arguments        string // "(a,b)", or empty if they are unknown
	TypeArguments    string
	Scope            *Definition
	Line, Start, End int32
	Modifiers        Modifiers
	IsUse            bool
}

// GetCaller returns the innermost named definition that contains c.
func (c *Call) GetCaller() *Definition { return c.Scope.SkipBlocks() }

// NodeID is shared by the definitions that form one node of the graph:
// overloads, build variants, and a type and its constructors.
type NodeID struct {
	Unit, Owner, Name string
	BlockOffset       int // distinguishes local definitions of one name
}

// GetID returns the node that d belongs to.
func (d *Definition) GetID() NodeID {
	if d.IsConstructor() {
		return d.Parent.GetID()
	}
	id := NodeID{Unit: d.File.Location, Owner: d.Owner, Name: d.Name}
	switch {
	case d.File.Go != nil && d.Kind != KindModule && d.Name != "_" && (d.Name != "init" || d.Owner != ""):
		id.Unit = d.File.Go.Unit
	case d.Parent != nil && d.Parent.Kind == KindBlock:
		id.BlockOffset = d.Parent.Start + 1
	}
	return id
}

// CanHaveMethods reports whether d is a type, an extension or an object literal. d may be nil.
func (d *Definition) CanHaveMethods() bool {
	return d != nil && (d.Kind == KindType || d.Kind == KindExtension || d.Modifiers.Has(Object))
}

// IsMethod reports whether d is a function of a type.
func (d *Definition) IsMethod() bool {
	return d.Kind == KindFunction && (d.Parent.CanHaveMethods() || d.File.Format == FormatGo && d.Owner != "")
}

// IsConstructor reports whether instantiating d's parent calls d.
func (d *Definition) IsConstructor() bool {
	return d.Kind == KindFunction && d.Parent.CanHaveMethods() && d.Parent.Kind != KindBlock && !d.Modifiers.Has(Test) &&
		(d.Modifiers.Has(Constructor) || d.Name == d.Parent.Name && d.File.Language.ImplicitSelf || d.Name == "__init__" || d.Name == "constructor")
}

// IsTarget reports whether d can be the target of a trace.
func (d *Definition) IsTarget() bool {
	return d.Kind != KindExtension && d.Kind != KindScope && !d.Modifiers.Has(Prototype|Variant|Signature)
}

// GetQualifiedName returns Owner and Name, joined by a dot.
func (d *Definition) GetQualifiedName() string { return JoinNames(d.Owner, d.Name) }

// GetLabel returns the name that is displayed to users.
func (d *Definition) GetLabel() string {
	switch {
	case d.Kind == KindModule:
		return path.Base(d.File.Location) + " (top level)"
	case d.File.Go != nil:
		return JoinNames(d.File.Package, d.GetQualifiedName())
	}
	return d.GetQualifiedName()
}

// SkipBlocks returns d, or if d is anonymous, the innermost named scope that contains it.
func (d *Definition) SkipBlocks() *Definition {
	for d.Kind == KindBlock || d.Modifiers.Has(Signature) {
		d = d.Parent
	}
	return d
}

// FindMembers returns the members that bind name, in source order. It is not safe for concurrent use.
func (d *Definition) FindMembers(name string) []*Definition {
	const maxLinearSearch = 16
	if len(d.Members) <= maxLinearSearch {
		return lists.Filter(d.Members, func(member *Definition) bool { return member.Name == name })
	}
	if d.membersByName == nil {
		d.membersByName = make(map[string][]*Definition, len(d.Members))
		for _, member := range d.Members {
			d.membersByName[member.Name] = append(d.membersByName[member.Name], member)
		}
	}
	return slices.Clip(d.membersByName[name])
}

// ListMembers returns the members of one kind, in source order.
func (d *Definition) ListMembers(kind Kind) []*Definition {
	return lists.Filter(d.Members, func(member *Definition) bool { return member.Kind == kind })
}

// ListCalls returns the calls and uses whose caller is d.
func (d *Definition) ListCalls() (calls []*Call) {
	fileCalls := d.File.Calls
	first, _ := slices.BinarySearchFunc(fileCalls, d.Start, func(call Call, offset int) int { return int(call.Start) - offset })
	for index := first; index < len(fileCalls) && (d.Kind == KindModule || int(fileCalls[index].Start) < d.End); index++ {
		if call := &fileCalls[index]; call.GetCaller() == d {
			calls = append(calls, call)
		}
	}
	return calls
}

// DeduplicateNodes keeps the first definition of each node.
func DeduplicateNodes(definitions []*Definition) []*Definition {
	if len(definitions) < 2 {
		return definitions
	}
	isNew := lists.NewDuplicateFilter[NodeID]()
	return lists.Filter(definitions, func(definition *Definition) bool { return isNew(definition.GetID()) })
}
