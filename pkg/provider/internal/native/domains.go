package native

import (
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/transport"
)

// A DomainFilter is the domain list of a server-side search. At most one field is set.
type DomainFilter struct{ Allowed, Blocked []string }

// ResolveDomains converts settings to one list. It reports false if one list cannot express them:
// a blocked domain is inside an allowed domain, or every allowed domain is blocked.
func ResolveDomains(settings *transport.SearchSettings) (DomainFilter, bool) {
	if len(settings.AllowedDomains) == 0 {
		return DomainFilter{Blocked: settings.BlockedDomains}, true
	}
	allowed := lists.Filter(settings.AllowedDomains, func(domain string) bool { return !isInsideAny(domain, settings.BlockedDomains) })
	hasNestedBlock := slices.ContainsFunc(settings.BlockedDomains, func(domain string) bool { return isInsideAny(domain, allowed) })
	return DomainFilter{Allowed: allowed}, len(allowed) > 0 && !hasNestedBlock
}

func isInsideAny(domain string, parents []string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool { return strings.HasSuffix("."+domain, "."+parent) })
}
