package source

// A Resolution lists the definitions that one call or use may refer to.
type Resolution struct {
	Caller          *Definition
	Name, Qualifier string
	Line            int
	Callees         []*Definition // the statically resolved callees
	Referenced      []*Definition // what a use refers to without calling it
	Macro           string        // the macro whose expansion contains the call, if any

	// FindCandidates returns overrides and implementations or, if Approximate is
	// set, definitions that match only by name. It may be nil, and its result
	// must not be modified.
	FindCandidates func(*Targets) []*Definition

	Approximate bool
	External    bool // the callee is not in the tree
	Undeclared  bool // External was concluded only from the absence of a declaration
	Optional    bool // no edge is reported if there is no callee
}

// Targets restricts the candidates of a [Resolution] to the definitions whose
// callers are searched for. A nil *Targets permits every definition.
type Targets struct {
	ByName map[string][]*Definition
}
