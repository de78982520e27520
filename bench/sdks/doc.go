// Package sdks checks the simulators against the vendors' Go SDKs, and compares the adapters' speed with theirs.
// It is a separate module, so that the SDKs are not dependencies of the library.
//
//	go -C bench/sdks test
//	go -C bench/sdks test -run '^$' -bench . -benchtime 20x
package sdks
