package daemon

import (
	"crypto/tls"
	"fmt"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/gate"
	"github.com/millrace-io/millrace/internal/monitor"
)

// openAdminPort returns the function that closes it.
func (d *Daemon) openAdminPort(admin *config.Admin) (stop func(), err error) {
	if admin == nil {
		return func() {}, nil
	}
	var secure *tls.Config
	if admin.TLS != nil {
		if secure, err = admin.TLS.Config(d.Monitor.Part(monitor.Report, "admin")); err != nil {
			return nil, fmt.Errorf("admin.tls: %w", err)
		}
	}
	access := monitor.Access{Token: admin.Secret(), Loopback: gate.Loopback(string(admin.Listen)), Tap: admin.Tap, Profiles: admin.Pprof}
	url, stop, err := gate.Serve(string(admin.Listen), secure, d.Monitor.Handler(access), d.options.Log)
	if err != nil {
		return nil, fmt.Errorf("open the admin port (admin.listen): %w", err)
	}
	d.options.Log.Info().Str("url", url).Msg("the admin port serves /metrics, /healthz and /readyz")
	return stop, nil
}
