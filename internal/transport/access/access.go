// Package access implements token authentication and Host and Origin validation for
// the network transports.
package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
)

const bearerChallenge = `Bearer realm="ex-mcp-server"`

// A Guard validates requests against one transport's token and allowed hosts.
type Guard struct {
	tokenHash    atomic.Pointer[[sha256.Size]byte] // hides the token's length from the comparison
	allowedHosts []string
}

// NewGuard returns a guard for token, which must not be empty. Each element of
// allowedHosts is a host name with an optional port.
func NewGuard(token string, allowedHosts []string) (*Guard, error) {
	if token == "" {
		return nil, errors.New("the token of a network transport must not be empty")
	}
	g := &Guard{allowedHosts: allowedHosts}
	g.tokenHash.Store(hashToken(token))
	return g, nil
}

func hashToken(token string) *[sha256.Size]byte { return new(sha256.Sum256([]byte(token))) }

func equalHashes(a, b *[sha256.Size]byte) bool { return subtle.ConstantTimeCompare(a[:], b[:]) == 1 }

// AcceptsToken compares token with the guard's, in constant time.
func (g *Guard) AcceptsToken(token string) bool {
	return equalHashes(g.tokenHash.Load(), hashToken(token))
}

// RotateToken replaces the token, if current matches it and next is not empty.
func (g *Guard) RotateToken(current, next string) bool {
	storedHash := g.tokenHash.Load()
	return equalHashes(storedHash, hashToken(current)) && next != "" && g.tokenHash.CompareAndSwap(storedHash, hashToken(next))
}

// RequireToken responds with 401 and an RFC 6750 challenge if the bearer token is missing or invalid.
func (g *Guard) RequireToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		token = strings.TrimSpace(token)
		switch {
		case !strings.EqualFold(scheme, "Bearer") || token == "":
			w.Header().Set("WWW-Authenticate", bearerChallenge)
			http.Error(w, "missing bearer token: send the header 'Authorization: Bearer TOKEN'", http.StatusUnauthorized)
		case !g.AcceptsToken(token):
			w.Header().Set("WWW-Authenticate", bearerChallenge+`, error="invalid_token"`)
			http.Error(w, "invalid bearer token: use the value of MCP_AUTH_TOKEN, or of the token file that the server logged at startup", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// RequireAllowedHost responds with 403 if the Host or Origin header is not allowed,
// which prevents DNS rebinding and cross-origin requests from a browser.
func (g *Guard) RequireAllowedHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !isIPOrLocalhost(r.Host) && !g.allowsHost(r.Host):
			http.Error(w, "the Host header is not allowed: add the server's host name to EX_ALLOWED_HOSTS", http.StatusForbidden)
		case !g.allowsOrigin(r):
			http.Error(w, "the Origin header is not allowed: add its host name to EX_ALLOWED_HOSTS", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func stripPort(host string) string { return (&url.URL{Host: host}).Hostname() }

// isIPOrLocalhost reports whether host is immune to DNS rebinding.
func isIPOrLocalhost(host string) bool {
	_, err := netip.ParseAddr(stripPort(host))
	return err == nil || strings.EqualFold(stripPort(host), "localhost")
}

func (g *Guard) allowsHost(host string) bool {
	return slices.ContainsFunc(g.allowedHosts, func(allowed string) bool {
		return strings.EqualFold(allowed, host) || strings.EqualFold(allowed, stripPort(host))
	})
}

func (g *Guard) allowsOrigin(r *http.Request) bool {
	if r.Header.Get("Origin") == "" {
		return true
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err == nil && origin.Host != "" && (strings.EqualFold(origin.Host, r.Host) || g.allowsHost(origin.Host))
}
