package transport

import (
	"cmp"
	"net"
	"net/http"
	"time"
)

const (
	maxIdleConnections = 512
	maxRedirects       = 3
)

// newSameOriginClient returns a copy of client, or a default client if it is nil,
// that follows redirects only to the same scheme, host and port.
func newSameOriginClient(client *http.Client, connectTimeout time.Duration) *http.Client {
	if client == nil {
		client = &http.Client{Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout: connectTimeout,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: maxIdleConnections,
			IdleConnTimeout:     time.Minute,
			// Without pings, one dead connection would block every stream on it.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		}}
	}
	clone := *client
	// The wrapper hides CloseIdleConnections, which retryablehttp calls after every error.
	clone.Transport = struct{ http.RoundTripper }{cmp.Or(clone.Transport, http.DefaultTransport)}
	clone.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		first := via[0]
		if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host || next.Method != first.Method || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return &clone
}
