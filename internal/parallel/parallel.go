// Package parallel runs the iterations of a loop concurrently.
package parallel

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// ForEach calls process for each index from 0 to count-1, on up to GOMAXPROCS
// goroutines. It stops when a call returns an error or ctx is done.
func ForEach(ctx context.Context, count int, process func(i int) error) error {
	if count == 1 && ctx.Err() == nil {
		return process(0)
	}
	var nextIndex atomic.Int64
	group, groupCtx := errgroup.WithContext(ctx)
	for range min(count, runtime.GOMAXPROCS(0)) {
		group.Go(func() error {
			for i := int(nextIndex.Add(1)) - 1; i < count && groupCtx.Err() == nil; i = int(nextIndex.Add(1)) - 1 {
				if err := process(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
