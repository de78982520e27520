package workspace

import "github.com/ex-mcp/ex-mcp-server/internal/lists"

// ListRevisions returns the revisions from which s reads files. It is empty if s reads only the disk.
func (s *Scope) ListRevisions() []Revision {
	return lists.Map(s.workspace.snapshots, func(stored *snapshot) Revision { return stored.Revision })
}
