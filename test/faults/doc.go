// Package faults tests the binary with provider faults, input that exceeds each
// limit, and secrets in every kind of input. With the build tag peers, each
// soak test makes 10,000 calls instead of a few hundred.
package faults
