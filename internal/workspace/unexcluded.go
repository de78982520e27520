package workspace

// WithoutExclusions returns a copy of w that has no exclude globs, for
// reading configuration that is not sent to a model.
func (w *Workspace) WithoutExclusions() *Workspace {
	view := *w
	view.exclusions = nil
	return &view
}
