package router

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// The durations for which a load balancer ranks a failed member last.
const (
	transientCooldown = 30 * time.Second // after an outage or a rate limit
	accountCooldown   = 10 * time.Minute // after a rejected key or an exhausted balance
)

// A WeightedProvider is one member of a load balancer.
type WeightedProvider struct {
	Provider provider.Provider
	// Weight is the member's relative share of the requests. Zero means 1.
	Weight int
}

// NewLoadBalancer returns a provider that distributes requests by weight over members that
// serve the same models, such as several API keys or replicas. Requests with the same
// [provider.Request.CacheKey] use the same member, so that its prompt cache applies.
//
// If a member fails for a reason other than the request's content, the next one is tried,
// and the failed member is ranked last for a cooldown period. If members is empty, contains
// a router or a negative weight, or mixes local and hosted providers, every request fails.
func NewLoadBalancer(name string, members ...WeightedProvider) provider.Provider {
	b := &loadBalancer{name: strings.ToLower(name)}
	for i, weighted := range members {
		b.members = append(b.members, &balancerMember{Provider: weighted.Provider, index: i, weight: cmp.Or(weighted.Weight, 1)})
	}
	b.configErr = b.validateConfig()
	b.getCatalog = sync.OnceValue(func() []provider.Model {
		if b.configErr != nil {
			return nil
		}
		return b.renameModels(provider.Catalog(b.members[0].Provider))
	})
	return b
}

type loadBalancer struct {
	name         string
	members      []*balancerMember
	configErr    error
	getCatalog   func() []provider.Model
	cachedModels atomic.Pointer[renamedModels]
	mutex        sync.Mutex // guards the members' currentWeight and cooldownEnd
}

type balancerMember struct {
	provider.Provider
	index, weight int
	currentWeight int // the counter of smooth weighted round-robin
	cooldownEnd   time.Time
}

type renamedModels struct{ original, renamed []provider.Model }

func (b *loadBalancer) validateConfig() error {
	if b.name == "" || len(b.members) == 0 {
		return newError(provider.ErrBadRequest, "load balancer %q requires a name and at least one member", b.name)
	}
	isLocal := func(m *balancerMember) bool { return provider.GetHosting(m.Provider, "") == provider.HostingLocal }
	for _, m := range b.members {
		if _, isRouter := m.Provider.(provider.Resolver); isRouter || m.Provider == nil || m.weight < 0 {
			return newError(provider.ErrBadRequest, "members[%d] of load balancer %q must have a non-negative Weight and a Provider that is not a router", m.index, b.name)
		}
		if isLocal(m) != isLocal(b.members[0]) {
			return newError(provider.ErrBadRequest, "load balancer %q mixes local and hosted members; use a separate load balancer for each group", b.name)
		}
	}
	return nil
}

func (b *loadBalancer) Name() string { return b.name }

func (b *loadBalancer) Catalog() []provider.Model { return b.getCatalog() }

// Hosting returns the members' hosting if they all declare the same, and otherwise HostingVendor.
func (b *loadBalancer) Hosting(modelID string) provider.Hosting {
	if b.configErr != nil {
		return provider.HostingVendor
	}
	hosting := provider.GetHosting(b.members[0].Provider, modelID)
	if slices.ContainsFunc(b.members[1:], func(m *balancerMember) bool { return provider.GetHosting(m.Provider, modelID) != hosting }) {
		return provider.HostingVendor
	}
	return hosting
}

// Models returns the list of the first member that returns no error, or else the last member's result.
func (b *loadBalancer) Models(ctx context.Context) (models []provider.Model, err error) {
	if b.configErr != nil {
		return nil, b.configErr
	}
	for _, m := range b.members {
		if models, err = m.Models(ctx); err == nil {
			break
		}
	}
	cached := b.cachedModels.Load()
	if cached == nil || !isSameSlice(cached.original, models) {
		cached = &renamedModels{models, b.renameModels(models)}
		b.cachedModels.Store(cached)
	}
	return cached.renamed, err
}

func (b *loadBalancer) renameModels(models []provider.Model) []provider.Model {
	return lists.Map(models, b.renameModel)
}

// renameModel attributes model to the load balancer, so that later requests for it are balanced too.
func (b *loadBalancer) renameModel(model provider.Model) provider.Model {
	if !strings.EqualFold(model.Provider, b.name) && !model.Local {
		model.Vendor = cmp.Or(model.Vendor, model.Provider)
	}
	model.Provider = b.name
	return model
}

func (b *loadBalancer) Stream(ctx context.Context, request *provider.Request) iter.Seq2[provider.Event, error] {
	return func(yield func(provider.Event, error) bool) {
		f, err := forwarder{yield: yield}, b.configErr
		if err == nil {
			err = b.tryMembers(ctx, &f, *request)
		}
		f.finishStream(ctx, err)
	}
}

func (b *loadBalancer) tryMembers(ctx context.Context, f *forwarder, request provider.Request) (err error) {
	if request.Decision != nil && len(request.Decision.Models) > 0 {
		request.Model, request.Decision = request.Decision.Models[0].ID, nil
	}
	var notes []string
	rewriteEvent := func(event *provider.Event) {
		if event.Model != nil {
			event.Model = new(b.renameModel(*event.Model))
		}
		if event.Kind == provider.EventDone {
			event.Response.Model = b.renameModel(event.Response.Model)
			event.Response.Notes = append(notes, event.Response.Notes...)
		}
	}
	for _, m := range b.rankMembers(request.CacheKey) {
		err = f.forwardAttempt(ctx, m.Provider, request, rewriteEvent)
		if ctx.Err() == nil {
			b.updateCooldown(m, err)
		}
		if !f.canRetry(ctx, err, request.Restartable) || !isProviderFailure(err) && !errors.Is(err, provider.ErrUnknownModel) {
			break
		}
		notes = append(notes, fmt.Sprintf("member %d of %s failed, so the next member was used: %v", m.index+1, b.name, err))
	}
	return err
}

// rankMembers returns the members in the order in which to try them. Members in cooldown are last.
func (b *loadBalancer) rankMembers(cacheKey string) []*balancerMember {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	now := time.Now()
	isAvailable := func(m *balancerMember) bool { return !now.Before(m.cooldownEnd) }
	scores := make([]float64, len(b.members))
	totalWeight := 0
	for i, m := range b.members {
		if cacheKey != "" {
			scores[i] = m.computeRendezvousScore(cacheKey)
		} else if isAvailable(m) {
			m.currentWeight += m.weight
			totalWeight += m.weight
			scores[i] = float64(m.currentWeight)
		}
	}
	ranked := slices.Clone(b.members)
	slices.SortStableFunc(ranked, func(x, y *balancerMember) int {
		return cmp.Or(lists.CompareTrueFirst(isAvailable(x), isAvailable(y)), cmp.Compare(scores[y.index], scores[x.index]))
	})
	ranked[0].currentWeight -= totalWeight
	return ranked
}

// computeRendezvousScore implements weighted rendezvous hashing, which gives the same result in every process.
func (m *balancerMember) computeRendezvousScore(cacheKey string) float64 {
	digest := sha256.Sum256(fmt.Appendf(nil, "%d:%s", m.index, cacheKey))
	uniform := (float64(binary.BigEndian.Uint32(digest[:])) + 0.5) / (1 << 32)
	return -float64(m.weight) / math.Log(uniform)
}

func (b *loadBalancer) updateCooldown(m *balancerMember, err error) {
	var cooldown time.Duration
	switch {
	case errors.Is(err, provider.ErrAuth), errors.Is(err, provider.ErrBilling):
		cooldown = accountCooldown
	case isProviderFailure(err):
		cooldown = transientCooldown
		if providerErr, ok := errors.AsType[*provider.Error](err); ok {
			cooldown = max(cooldown, providerErr.RetryAfter)
		}
	case err != nil:
		return
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	m.cooldownEnd = time.Now().Add(cooldown)
}
