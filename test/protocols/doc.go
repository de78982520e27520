// Package protocols tests the adapters of all wire protocols together, as a library and through the binary.
package protocols
