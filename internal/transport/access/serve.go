package access

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// Serve serves HTTP with read and idle timeouts and a header size limit. When ctx is done,
// it stops accepting connections and waits up to gracePeriod for in-flight requests.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, gracePeriod time.Duration, logger *slog.Logger) error {
	srv := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	defer srv.Close()
	serveErr := make(chan error, 1)
	go func() { serveErr <- srv.Serve(listener) }()
	select {
	case err := <-serveErr:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), gracePeriod)
	defer cancel()
	if err := srv.Shutdown(ctx); err != nil {
		logger.Warn("stopped before all requests had finished", "grace_period", gracePeriod)
	}
	return nil
}
