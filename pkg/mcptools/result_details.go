package mcptools

import "encoding/json"

// A Tally groups the models of a consensus by position.
type Tally struct {
	// Agreement is "unanimous", "split" or "unclear".
	Agreement string `json:"agreement"`
	// Positions maps each position to the models that stated it.
	Positions map[string][]string `json:"positions"`
	Failed    []string            `json:"failed"`
}

// A Trace is the result of the tool tracer. The mode determines which fields are set.
type Trace struct {
	// Definition is the location of the target.
	Definition Definition `json:"definition"`
	Edges      []CallEdge `json:"edges"`
	// Imports are those of the target's file. Users has the "file:line" of each file's first use of the target.
	Imports     []string     `json:"imports"`
	Users       []string     `json:"users"`
	Definitions []Definition `json:"definitions"`
	Tests       []Definition `json:"tests"`
	Mermaid     string       `json:"mermaid"`
}

// A Definition is the location of a function, a type or a file.
type Definition struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	File string `json:"file"`
	// Line contains the name. StartLine includes the preceding comments and decorators.
	Line      int `json:"line"`
	StartLine int `json:"start_line"`
	EndLine   int `json:"end_line"`
}

// A CallEdge is one call, at File and Line.
type CallEdge struct {
	Caller     string `json:"caller"`
	File       string `json:"file"`
	Line       int    `json:"line"`
	Callee     string `json:"callee"`
	CalleeFile string `json:"callee_file"`
	CalleeLine int    `json:"callee_line"`
	// Via is the method, class or macro through which the call may run Callee.
	Via string `json:"via"`
	// Approximate is true if only the name matches.
	Approximate bool `json:"approximate"`
	// CalleeFile is empty if the callee is External to the project or Unresolved, like a callback.
	External   bool `json:"external"`
	Unresolved bool `json:"unresolved"`
}

// Tally returns the tally of a consensus. It is zero for any other result.
func (r *Result) Tally() Tally {
	return r.decodeDetails[struct {
		Tally Tally `json:"tally"`
	}]().Tally
}

// Trace returns the details of a trace. It is zero for any other result.
func (r *Result) Trace() Trace { return r.decodeDetails[Trace]() }

func (r *Result) decodeDetails[T any]() (details T) {
	_ = json.Unmarshal(r.Details(), &details) // the server encoded these fields itself
	return details
}
