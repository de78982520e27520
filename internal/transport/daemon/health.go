package daemon

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/privatefile"
)

const healthInterval = 10 * time.Second

type health struct {
	T              float64 `json:"t"`
	Sessions       int64   `json:"sessions"`
	GlobalCapacity int     `json:"global_capacity"`
	GlobalInflight int     `json:"global_inflight"`

	// The remaining fields are set only in the health file.
	PID       int     `json:"pid,omitempty"`
	Host      string  `json:"host,omitempty"`
	Port      int     `json:"port,omitempty"`
	StartedAt float64 `json:"started_at,omitempty"`
}

func (d *daemon) getHealth() *health {
	d.mu.Lock()
	defer d.mu.Unlock()
	return &health{T: toUnixSeconds(time.Now()), Sessions: d.sessionCount.Load(), GlobalCapacity: d.GlobalMaxInflight, GlobalInflight: len(d.running)}
}

// maintainHealthFiles rewrites the health and pid files periodically, and removes them at shutdown.
func (d *daemon) maintainHealthFiles(address net.Addr) {
	healthFile := filepath.Join(d.LogDir, "ws_daemon.health.json")
	pidFile := filepath.Join(d.LogDir, "ws_daemon.pid")
	defer os.Remove(healthFile)
	defer os.Remove(pidFile)
	started := toUnixSeconds(time.Now())
	write := func() {
		h := d.getHealth()
		h.PID, h.StartedAt = os.Getpid(), started
		if tcp, ok := address.(*net.TCPAddr); ok {
			h.Host, h.Port = tcp.IP.String(), tcp.Port
		}
		data, _ := json.Marshal(h)
		if err := cmp.Or(privatefile.Replace(pidFile, fmt.Appendln(nil, h.PID)), privatefile.Replace(healthFile, data)); err != nil {
			d.Logger.Warn("cannot write the health files", "error", err)
		}
	}
	write()
	runPeriodically(d.callCtx, healthInterval, write)
}
