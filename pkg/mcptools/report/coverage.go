package report

// Coverage states how much of the requested input the model received.
type Coverage struct {
	// Complete is false if any requested text did not reach the model in full.
	Complete bool `json:"complete"`
	// FilesSent counts the files that this call sent in full, and FilesInThread
	// those that an earlier call sent.
	FilesSent     int `json:"files_sent"`
	FilesInThread int `json:"files_in_thread,omitempty"`
	// FilesInPart counts the files of which the model received only line ranges, either specified or
	// selected by ranking. Ranges lists the first 30, most relevant first, in the form a.go:1-20,35.
	FilesInPart int      `json:"files_in_part,omitempty"`
	Ranges      []string `json:"ranges,omitempty"`
	// FilesRankedOut counts the ranked files of which no range was selected.
	FilesRankedOut int `json:"files_ranked_out,omitempty"`
	// FilesExcluded counts the files that match an exclude glob.
	FilesExcluded int `json:"files_excluded,omitempty"`
	// Parts is the number of requests into which a review was split.
	Parts int `json:"parts,omitempty"`
	// FilesRead lists the files from which the model's read tools returned lines.
	FilesRead  []string  `json:"files_read,omitempty"`
	Redactions int       `json:"redactions,omitempty"`
	Skipped    []Skipped `json:"skipped,omitempty"`
}

// Skipped is a file or directory that was omitted, in full or in part.
type Skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Files, if set, is the number of omitted files directly in the directory Path.
	Files int `json:"files,omitempty"`
}

// A Source is a web page that a search returned to the model.
type Source struct {
	URL   string `json:"url,omitempty"`
	Title string `json:"title,omitempty"`
}
