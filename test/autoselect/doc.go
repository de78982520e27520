// Package autoselect tests that no request reaches a provider that is neither
// specified nor allowed for automatic selection.
package autoselect
