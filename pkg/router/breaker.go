package router

import (
	"errors"
	"slices"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	breakerFailureThreshold = 3
	breakerOpenDuration     = 30 * time.Second
)

type circuitBreaker = gobreaker.TwoStepCircuitBreaker[struct{}]

// getBreaker returns the circuit breaker of the provider that serves model. A nested router has one for each provider.
func (m *member) getBreaker(model provider.Model) *circuitBreaker {
	key := getProviderKey(model)
	breaker, found := m.breakers.Load(key)
	if !found {
		breaker, _ = m.breakers.LoadOrStore(key, gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
			Timeout:     breakerOpenDuration,
			ReadyToTrip: func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= breakerFailureThreshold },
			IsExcluded:  func(err error) bool { return err != nil && !isProviderFailure(err) },
		}))
	}
	return breaker.(*circuitBreaker)
}

// isProviderFailure reports whether err is caused by the provider or the account, not by the request.
func isProviderFailure(err error) bool {
	kinds := []error{provider.ErrUnavailable, provider.ErrRateLimit, provider.ErrAuth, provider.ErrBilling}
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}
