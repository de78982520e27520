package workspace

import (
	"path"
	"regexp"
	"strings"
	"sync"
)

var getTestPathPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|/)(tests?|specs?|__tests__|testdata)/|(^|[/_.-])(unit)?(tests?|spec)[_.-][^/]*$|[a-z](Tests?|Spec|IT)\.\w+$`)
})

// IsTestPath reports whether a slash-separated path, relative to its repository, follows a naming convention for tests.
func IsTestPath(relativePath string) bool { return getTestPathPattern().MatchString(relativePath) }

// GetFileStem returns the name of a file without extensions and test affixes, in lower case.
// It is "cart" for cart.go, cart.h, cart_test.go, test_cart.py, cart.spec.ts and CartTest.java.
func GetFileStem(slashPath string) string {
	stem, _, _ := strings.Cut(strings.TrimPrefix(path.Base(slashPath), "."), ".")
	for _, suffix := range []string{"_test", "_tests", "_spec", "_unittest", "Test", "Tests", "Spec"} {
		stem = strings.TrimSuffix(stem, suffix)
	}
	return strings.ToLower(strings.TrimPrefix(stem, "test_"))
}
