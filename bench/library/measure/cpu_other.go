//go:build !unix

package measure

import "time"

// getCPUTime returns zero, because CPU time is measured only on Unix.
func getCPUTime() time.Duration { return 0 }
