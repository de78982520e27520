// Package secrets tests redaction and secret findings through the built binary.
package secrets
