//go:build peers && linux

package faults

func init() { soakCalls = 10_000 }
