package console

import (
	"compress/gzip"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/millrace-io/millrace/internal/console/cluster"
	"github.com/millrace-io/millrace/internal/console/fleet"
	"github.com/millrace-io/millrace/internal/console/web"
	"github.com/millrace-io/millrace/internal/kafka"
)

//go:embed openapi.json
var description []byte

// compressFrom is the size from which an answer is worth compressing.
const compressFrom = 16 << 10

type api struct {
	client   *kafka.Client
	seeds    []string
	interval time.Duration
	cluster  *cluster.Watcher
	fleet    *fleet.Fleet
	// reads and polls have an element for each reading of messages that is under way.
	reads, polls chan struct{}
}

// An endpoint returns what is sent as JSON. An error that is no refusal is taken for Kafka's.
type endpoint func(*http.Request) (any, error)

// object is an answer that is put together from parts.
type object = map[string]any

func (a *api) routes() http.Handler {
	mux := http.NewServeMux()
	for path, e := range a.endpoints() {
		mux.Handle(path, e)
	}
	mux.Handle("/api/", endpoint(func(*http.Request) (any, error) {
		return nil, refuse(http.StatusNotFound, "there is no such endpoint: see /api/openapi.json")
	}))
	mux.Handle("/", web.Handler())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			send(w, r, nil, refuse(http.StatusMethodNotAllowed, "the console is read-only: use GET"))
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (a *api) endpoints() map[string]endpoint {
	return map[string]endpoint{
		"/api/openapi.json":            func(*http.Request) (any, error) { return json.RawMessage(description), nil },
		"/api/overview":                a.overview,
		"/api/brokers":                 a.measured(brokers),
		"/api/brokers/{broker}":        a.measured(a.broker),
		"/api/topics":                  a.measured(topics),
		"/api/topics/{topic}":          a.measured(a.topic),
		"/api/topics/{topic}/history":  a.measured(a.topicHistory),
		"/api/topics/{topic}/messages": a.messages,
		"/api/topics/{topic}/messages/{partition}/{offset}": a.message,
		"/api/groups":                        a.measured(groups),
		"/api/groups/{group}":                a.measured(a.group),
		"/api/fleet":                         a.wholeFleet,
		"/api/daemons/{daemon}":              a.daemon,
		"/api/topologies/{topology}":         a.topology,
		"/api/topologies/{topology}/history": a.measured(a.topologyHistory),
	}
}

// measured makes an endpoint of what needs a measurement of the cluster, be it a stale one.
func (a *api) measured(answer func(*http.Request, *cluster.Snapshot) (any, error)) endpoint {
	return func(r *http.Request) (any, error) {
		s := a.cluster.Latest()
		if s.Sampled.IsZero() {
			return nil, refuse(http.StatusServiceUnavailable, "%s", s.Failure)
		}
		return answer(r, s)
	}
}

// refusal is an error with its HTTP status.
type refusal struct {
	error
	status int
}

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), status}
}

// forbidden is the refusal for a topic or group on which the Kafka login lacks an ACL.
func forbidden(kind, name, operation string) error {
	return refuse(http.StatusForbidden, "%s %.250s is forbidden: grant %s on it", kind, name, operation)
}

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer, err := e(r)
	send(w, r, answer, err)
}

func send(w http.ResponseWriter, r *http.Request, answer any, err error) {
	status := http.StatusOK
	if err != nil {
		status, answer = http.StatusBadGateway, object{"error": err.Error()}
		if known, ok := errors.AsType[refusal](err); ok {
			status = known.status
		}
	}
	body, err := json.Marshal(answer)
	if err != nil {
		send(w, r, nil, refuse(http.StatusInternalServerError, "encode the answer: %w", err))
		return
	}
	// A long poll has used up the port's own deadline. The errors from here on say that the client has left.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(30 * time.Second))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if body = append(body, '\n'); len(body) < compressFrom || !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.WriteHeader(status)
		_, _ = w.Write(body)
		return
	}
	w.Header().Set("Content-Encoding", "gzip")
	w.WriteHeader(status)
	packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	_, _ = packer.Write(body)
	_ = packer.Close()
}
