package custom

import (
	"net/netip"
	"net/url"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

// sharedAddressSpace is the RFC 6598 range, which VPNs such as Tailscale assign to their hosts.
var sharedAddressSpace = netip.MustParsePrefix("100.64.0.0/10")

func (s *serverState) getHosting(config *openaicompat.Config, modelID string) provider.Hosting {
	s.localityOnce.Do(func() { s.isLocal = isLocalEndpoint(config) })
	switch {
	case !s.isLocal:
		return provider.HostingCustom
	case modelID != "" && s.ollama.isRelayed(modelID):
		return provider.HostingVendor
	}
	return provider.HostingLocal
}

func isLocalEndpoint(config *openaicompat.Config) bool {
	if config.Local != nil {
		return *config.Local
	}
	parsed, err := url.Parse(config.BaseURL)
	return err == nil && isPrivateHost(parsed.Hostname())
}

// isPrivateHost reports whether host is a loopback or private address, or a name
// that public DNS does not resolve. It performs no DNS lookup.
func isPrivateHost(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		ip = ip.Unmap()
		return ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified() || ip.IsLinkLocalUnicast() || sharedAddressSpace.Contains(ip)
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	for _, domain := range []string{".localhost", ".local", ".internal", ".lan", ".home.arpa"} {
		if strings.HasSuffix(host, domain) {
			return true
		}
	}
	// A name that starts with a digit may be an IPv4 address in decimal or hexadecimal notation.
	return host != "" && !strings.Contains(host, ".") && (host[0] < '0' || host[0] > '9')
}

// isRelayed reports whether Ollama forwards requests for modelID to another host.
func (o *ollamaState) isRelayed(modelID string) bool {
	name := normalizeModelName(modelID)
	_, hasRemoteHost := o.relayedModels.Load(name)
	return hasRemoteHost || strings.HasSuffix(name, ":cloud") || strings.HasSuffix(name, "-cloud")
}

// normalizeModelName removes the differences that Ollama ignores in a model name.
func normalizeModelName(modelID string) string {
	name := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(modelID)), latestTag)
	return strings.TrimPrefix(strings.TrimPrefix(name, "registry.ollama.ai/"), "library/")
}
