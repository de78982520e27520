// Package evaluation tests the eval command through the built binary.
package evaluation
