// Package install tests each way of installing the binary or the library, outside
// the checkout. Its tests need the build tag peers.
package install
