// Package console is a read-only web console for a Kafka cluster and the daemons that report to it. This package
// is its JSON API, which openapi.json describes; the pages are package web's.
package console

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/internal/console/cluster"
	"github.com/millrace-io/millrace/internal/console/fleet"
	"github.com/millrace-io/millrace/internal/gate"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/status"
)

const (
	// DefaultListen is the console's usual address.
	DefaultListen   = "127.0.0.1:9320"
	defaultInterval = 5 * time.Second
)

// Options say what a console shows, and to whom. Only Kafka is required.
type Options struct {
	Kafka *kafka.Settings
	// Listen is DefaultListen if it is empty. Any but a loopback address needs a Secret.
	Listen string
	Secret gate.Secret
	TLS    *tls.Config
	// ReportTopic is status.DefaultTopic if it is empty.
	ReportTopic string
	// Interval is how often the cluster is measured, or 5 s if it is 0.
	Interval time.Duration
	Log      zerolog.Logger
}

// Start serves a console, without waiting for Kafka. It returns its URL, and the function that ends it.
func Start(o Options) (url string, stop func(), err error) {
	o.Listen, o.Interval = cmp.Or(o.Listen, DefaultListen), cmp.Or(o.Interval, defaultInterval)
	if o.Secret == nil && !gate.Loopback(o.Listen) {
		return "", nil, fmt.Errorf("the console shows every message, so on %s it needs a password or token", o.Listen)
	}
	client := kafka.NewClient(o.Kafka)
	a := &api{
		client: client, seeds: o.Kafka.Seeds(), interval: o.Interval,
		cluster: cluster.NewWatcher(client, o.Interval, o.Log), fleet: fleet.New(cmp.Or(o.ReportTopic, status.DefaultTopic), o.Interval),
		reads: make(chan struct{}, maxReads), polls: make(chan struct{}, maxPolls),
	}
	url, closePort, err := gate.Serve(o.Listen, o.TLS, confine(gate.Guard(o.Secret, a.routes())), o.Log)
	if err != nil {
		return "", nil, fmt.Errorf("open the console's port: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var work sync.WaitGroup
	work.Go(func() { a.cluster.Run(ctx) })
	work.Go(func() { a.fleet.Follow(ctx, client) })
	return url, func() {
		cancel()
		closePort()
		work.Wait()
	}, nil
}

// confine keeps a message that a page fails to show as text from doing harm, and other sites from using the console.
func confine(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Frame-Options", "DENY")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		next.ServeHTTP(w, r)
	})
}
