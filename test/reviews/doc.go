// Package reviews tests repeated reviews through the public API: ids, dismissals,
// statuses, edits, project rules, several models, and the result cache.
package reviews
