package transport

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"
)

// SearchSettings configure web search. A zero field selects its default. The
// response has a note for each setting that cannot be applied.
type SearchSettings struct {
	MaxResults  int    // 5 by default
	Locale      string // such as "en-US"
	SafetyLevel string // no vendor supports it; "standard" is the vendor's default

	// QueryTimeout limits one search attempt, and TotalTimeout limits a search
	// including retries. The defaults are 20 s and 45 s.
	QueryTimeout, TotalTimeout time.Duration
	// CacheTTL is how long the results of a query are cached. A cache hit is not billed.
	CacheTTL time.Duration

	// A domain includes its subdomains. If AllowedDomains is not empty, all other
	// domains are blocked. BlockedDomains takes precedence.
	AllowedDomains, BlockedDomains []string
}

// HasDomainFilter reports whether any domain is allowed or blocked.
func (s *SearchSettings) HasDomainFilter() bool {
	return len(s.AllowedDomains)+len(s.BlockedDomains) > 0
}

// ComputeResultCount returns the number of results to request, at most vendorLimit. It
// is higher than MaxResults if a domain filter will remove some of them.
func (s *SearchSettings) ComputeResultCount(vendorLimit int) int {
	if s.HasDomainFilter() {
		return min(4*s.MaxResults, vendorLimit)
	}
	return min(s.MaxResults, vendorLimit)
}

func (s SearchSettings) normalize() SearchSettings {
	if s.MaxResults <= 0 {
		s.MaxResults = 5
	}
	s.AllowedDomains, s.BlockedDomains = normalizeDomains(s.AllowedDomains), normalizeDomains(s.BlockedDomains)
	return s
}

// normalizeDomains converts forms such as "*.Example.com" and "https://example.com/" to host names.
func normalizeDomains(domains []string) (hosts []string) {
	for _, domain := range domains {
		if domain = strings.TrimSpace(domain); domain != "" {
			hosts = append(hosts, cmp.Or(parseHost(strings.TrimLeft(domain, "*.")), domain))
		}
	}
	return hosts
}

func parseHost(rawURL string) string {
	if !strings.Contains(rawURL, "://") {
		rawURL = "https://" + strings.TrimPrefix(rawURL, "//")
	}
	parsed, err := url.Parse(rawURL)
	if err != nil {
		return ""
	}
	return strings.Trim(strings.ToLower(parsed.Hostname()), "*.")
}

// isURLAllowed fails closed: with a domain filter, a URL without a host is blocked.
func (s *SearchSettings) isURLAllowed(rawURL string) bool {
	host := parseHost(strings.TrimSpace(rawURL))
	matchesHost := func(domain string) bool { return host == domain || strings.HasSuffix(host, "."+domain) }
	return !s.HasDomainFilter() || host != "" && !slices.ContainsFunc(s.BlockedDomains, matchesHost) &&
		(len(s.AllowedDomains) == 0 || slices.ContainsFunc(s.AllowedDomains, matchesHost))
}
