package gate

import (
	"crypto/tls"
	"errors"
	"io"
	stdlog "log"
	"net"
	"net/http"
	"time"

	"github.com/rs/zerolog"
)

// Serve serves a handler on addr, with TLS unless secure is nil. It returns the port's URL, and the function
// that closes it. A handler that writes for longer than 30 s moves its own deadline.
func Serve(addr string, secure *tls.Config, handler http.Handler, log zerolog.Logger) (url string, stop func(), err error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return "", nil, err
	}
	if url = "http://" + listener.Addr().String(); secure != nil {
		url, listener = "https://"+listener.Addr().String(), tls.NewListener(listener, secure)
	}
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: 16 << 10,
		ErrorLog:          stdlog.New(io.Discard, "", 0), // a stranger's failed handshakes must not fill the log
		ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error().Err(err).Str("url", url).Msg("the port has failed")
		}
	}()
	return url, func() {
		_ = server.Close() // nothing is left to do about a listener that will not close
		<-done
	}, nil
}
