package redis

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	reservationsKey = keyPrefix + "holdings" // reservations: call id to [usd, expiry]
	daysKey         = keyPrefix + "days"     // day to its spend in USD
	spendPrefix     = keyPrefix + "spend:"   // for each day, [provider, model, tool] to totals
)

// spendCounters are added element-wise by a script: calls, input, cached and output
// tokens, USD, and the numbers of unpriced and estimated charges.
type spendCounters [7]float64

// Reserve implements [thread.Ledger].
func (s *Store) Reserve(ctx context.Context, callID string, usd, capUSD float64, lease time.Duration) error {
	usedText, err := s.runScript(ctx, `
local id, usd, cap, lease, day = unpack(ARGV)
local used = tonumber(redis.call('HGET', KEYS[2], day) or 0)
local reservations = redis.call('HGETALL', KEYS[1])
for i = 1, #reservations, 2 do
	local reserved, expiry = unpack(cjson.decode(reservations[i + 1]))
	if expiry <= now then redis.call('HDEL', KEYS[1], reservations[i])
	elseif reservations[i] ~= id then used = used + reserved end
end
if used + usd > tonumber(cap) then return string.format('%.17g', used) end
redis.call('HSET', KEYS[1], id, string.format('[%s,%.0f]', usd, now + lease * 1000))
return ''`, []string{reservationsKey, daysKey}, callID, usd, capUSD, toTTLMillis(lease), thread.Day(time.Now())).Text()
	if err != nil || usedText == "" {
		return err
	}
	used, _ := strconv.ParseFloat(usedText, 64)
	return &thread.DayCapError{NeededUSD: usd, UsedUSD: used, CapUSD: capUSD}
}

// Settle implements [thread.Ledger].
func (s *Store) Settle(ctx context.Context, callID, tool string, charges []provider.Charge) error {
	day := thread.Day(time.Now())
	args := []any{callID, day}
	asNumber := map[bool]float64{true: 1}
	for _, charge := range charges {
		usage := charge.Usage
		field, _ := json.Marshal([]string{charge.Provider, charge.Model, tool})
		increments, err := json.Marshal(spendCounters{asNumber[!charge.Continued], float64(usage.InputTokens), float64(usage.CachedTokens), float64(usage.OutputTokens), usage.CostUSD, asNumber[usage.Unpriced], asNumber[usage.Estimated]})
		if err != nil {
			return err
		}
		args = append(args, field, increments)
	}
	return s.runScript(ctx, `
redis.call('HDEL', KEYS[1], ARGV[1])
for i = 3, #ARGV, 2 do
	local increments, sums = cjson.decode(ARGV[i + 1]), cjson.decode(redis.call('HGET', KEYS[3], ARGV[i]) or '[]')
	for j, value in ipairs(increments) do sums[j] = string.format('%.17g', (sums[j] or 0) + value) end
	redis.call('HSET', KEYS[3], ARGV[i], '[' .. table.concat(sums, ',') .. ']')
	redis.call('HINCRBYFLOAT', KEYS[2], ARGV[2], increments[5])
end
return 1`, []string{reservationsKey, daysKey, spendPrefix + day}, args...).Err()
}

// Spend implements [thread.Ledger].
func (s *Store) Spend(ctx context.Context, since time.Time) ([]thread.Spend, error) {
	days, err := s.client.HKeys(ctx, daysKey).Result()
	if err != nil {
		return nil, s.wrapError(err)
	}
	var spend []thread.Spend
	for _, day := range slices.DeleteFunc(days, func(day string) bool { return day < thread.Day(since) }) {
		rows, err := s.client.HGetAll(ctx, spendPrefix+day).Result()
		if err != nil {
			return nil, s.wrapError(err)
		}
		for field, value := range rows {
			var names [3]string
			var counters spendCounters
			if err := errors.Join(json.Unmarshal([]byte(field), &names), json.Unmarshal([]byte(value), &counters)); err != nil {
				return nil, s.wrapError(err)
			}
			spend = append(spend, thread.Spend{Day: day, Provider: names[0], Model: names[1], Tool: names[2], Calls: int(counters[0]), Usage: provider.Usage{
				InputTokens: int(counters[1]), CachedTokens: int(counters[2]), OutputTokens: int(counters[3]), CostUSD: counters[4], Unpriced: counters[5] > 0, Estimated: counters[6] > 0,
			}})
		}
	}
	slices.SortFunc(spend, thread.Spend.Compare)
	return spend, nil
}
