// Package assert contains the assertions that tests in several packages share.
// It imports only the standard library, so any test can use it.
package assert

import (
	"strings"
	"testing"
	"time"
)

const (
	waitTimeout  = 30 * time.Second
	pollInterval = 5 * time.Millisecond
)

// NoError stops the test if err is not nil.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ErrorContains stops the test if err is nil, and fails it unless the message contains each substring.
func ErrorContains(t testing.TB, err error, substrings ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("expected an error that contains %q, actual nil", substrings)
	}
	Contains(t, err.Error(), substrings...)
}

// Contains fails the test unless text contains each substring.
func Contains(t testing.TB, text string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			t.Errorf("expected %q in:\n%.2000s", substring, text)
		}
	}
}

// NotContains fails the test if text contains any of the substrings.
func NotContains(t testing.TB, text string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if strings.Contains(text, substring) {
			t.Errorf("unexpected %q in:\n%.2000s", substring, text)
		}
	}
}

// WaitUntil polls condition until it returns true, and stops the test after 30 seconds.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	for start := time.Now(); !condition(); time.Sleep(pollInterval) {
		if time.Since(start) > waitTimeout {
			t.Fatalf("timed out after %v waiting until %s", waitTimeout, description)
		}
	}
}
