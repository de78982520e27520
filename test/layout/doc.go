// Package layout tests the rules on which package may import which.
package layout
