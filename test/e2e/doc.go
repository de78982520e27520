// Package e2e tests the tools through the built binary, over stdio, against the
// vendors' simulators.
package e2e
