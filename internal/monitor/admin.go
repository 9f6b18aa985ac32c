package monitor

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/millrace-io/millrace/internal/gate"
	"github.com/millrace-io/millrace/internal/version"
)

// Access says what the admin port shows, and to whom.
type Access struct {
	// Token, unless nil, is needed for all but the health checks.
	Token gate.Secret
	// Loopback says that only this machine can reach the port.
	Loopback      bool
	Tap, Profiles bool
}

// Handler returns what the admin port serves. It is called once.
func (m *Monitor) Handler(access Access) http.Handler {
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.registry.MustRegister(gauge("millrace_build_info", "Always 1; the label has the version.",
		prometheus.Labels{"version": version.Short()}, func() int64 { return 1 }))

	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) { m.serveReadiness(w, access.Token == nil) })
	mux.Handle("GET /metrics", access.figures(promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}).ServeHTTP))
	mux.Handle("GET /status", access.figures(m.serveStatus))
	mux.Handle("GET /tap", access.contents("tap", access.Tap, m.serveTap))
	mux.Handle("GET /debug/pprof/{name...}", access.contents("pprof", access.Profiles, serveProfile))
	return mux
}

// figures guards what tells how much flows.
func (a Access) figures(serve http.HandlerFunc) http.Handler {
	if a.Token == nil {
		return serve
	}
	return gate.Guard(a.Token, serve)
}

// contents guards what shows events, or the process from inside.
func (a Access) contents(setting string, on bool, serve http.HandlerFunc) http.Handler {
	refusal := fmt.Sprintf("%s is off: set admin.%[1]s to true", setting)
	switch {
	case on && (a.Loopback || a.Token != nil):
		return gate.Guard(a.Token, serve)
	case on:
		refusal = setting + " needs admin.token or admin.token_file, as the admin port is open to other machines"
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, refusal, http.StatusForbidden) })
}

func (m *Monitor) serveReadiness(w http.ResponseWriter, explain bool) {
	switch reasons := m.notReady(); {
	case len(reasons) == 0:
		fmt.Fprintln(w, "ready")
	case explain:
		http.Error(w, strings.Join(reasons, "\n"), http.StatusServiceUnavailable)
	default:
		http.Error(w, "not ready: /status says why", http.StatusServiceUnavailable)
	}
}

func (m *Monitor) serveStatus(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(m.describe(false)) // the client has left
}
