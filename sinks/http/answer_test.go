package http

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/kafkatest"
)

// firstTrouble sends an event, and gives it up once there is trouble.
func (r *rig) firstTrouble() string {
	r.Recovered("")
	ctx, cancel := context.WithCancel(r.t.Context())
	done := make(chan error)
	go func() {
		_, err := r.sink.Send(ctx, batch("a"))
		done <- err
	}()
	kafkatest.Eventually(r.t, "trouble", r.hasTrouble)
	cancel()
	want(r.t, <-done, context.Canceled)
	return r.troubles[len(r.troubles)-1]
}

func TestOnlyTheBadEventsOfARefusedBatchAreRejectedAndNoneIsRepeated(t *testing.T) {
	for _, status := range []int{400, 413, 422} {
		accepted := make(chan string, 100)
		r := newRig(t, "url: 'http://SERVER'", func(w http.ResponseWriter, r request, n int) {
			switch {
			case n%7 == 0:
				w.WriteHeader(http.StatusBadGateway)
			case strings.Contains(r.body, "n=017") || strings.Contains(r.body, "n=099"):
				http.Error(w, "bad line", status)
			default:
				for _, line := range strings.Fields(r.body) {
					accepted <- line
				}
			}
		})
		rejected, _ := errors.AsType[component.Rejected](r.send(batch(numbered(0, 99)...)))
		if len(rejected) != 2 || rejected[0].Index != 17 || rejected[1].Index != 99 {
			t.Fatalf("got %v", rejected)
		}
		wantText(t, rejected[0].Err, fmt.Sprintf(`answered %d %s: "bad line"`, status, http.StatusText(status)))
		want(t, len(accepted), 98)
		for _, line := range slices.Concat(numbered(0, 16), numbered(18, 98)) {
			want(t, <-accepted, line)
		}
	}
}

func TestASizeThatWasTooLargeIsNotTriedAgain(t *testing.T) {
	r := newRig(t, "url: 'http://SERVER'", func(w http.ResponseWriter, r request, _ int) {
		if len(r.body) > 200 {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
	})
	must(t, r.send(batch(numbered(1, 100)...)))
	before := len(r.received())
	must(t, r.send(batch(numbered(1, 100)...)))
	want(t, len(r.received())-before, 4)
}

func TestAWebhookRepeatsOnlyTheEventThatFailed(t *testing.T) {
	r := newRig(t, "url: 'http://SERVER', body: '%{body}'", func(w http.ResponseWriter, _ request, n int) {
		switch n {
		case 2:
			panic(http.ErrAbortHandler)
		case 4:
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	if rejected, _ := errors.AsType[component.Rejected](r.send(batch("a", "b", "c", "d"))); len(rejected) != 1 || rejected[0].Index != 2 {
		t.Errorf("got %v", rejected)
	}
	var bodies string
	for _, got := range r.received() {
		bodies += got.body
	}
	want(t, bodies, "abbcd")
}

func TestAMisconfigurationIsTroubleAndRejectsNothing(t *testing.T) {
	for status, remedy := range map[int]string{
		301: "final address", 307: "final address", 401: "credentials", 403: "credentials", 404: "url", 415: "format", 414: "414", 500: "500",
	} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "url: 'http://SERVER'", func(w http.ResponseWriter, _ request, n int) {
				if n <= 3 {
					w.Header().Set("Location", "/elsewhere")
					w.WriteHeader(status)
				}
			})
			must(t, r.send(batch("a", "b")))
			wantText(t, r.troubles, remedy)
			want(t, r.hasTrouble(), false)
			for _, got := range r.received() {
				want(t, got.RequestURI+got.body, "/a\nb\n")
			}
		})
	}
}

func TestAServerThatDoesNotAnswerIsTrouble(t *testing.T) {
	r := newRig(t, "url: 'http://SERVER', timeout: 50ms", func(_ http.ResponseWriter, r request, _ int) { <-r.Context().Done() })
	wantText(t, r.firstTrouble(), "within the timeout of 50ms")
}

func TestThePauseThatAServerAsksForIsKept(t *testing.T) {
	t.Parallel()
	r := newRig(t, "url: 'http://SERVER'", func(w http.ResponseWriter, _ request, n int) {
		if n != 2 {
			w.Header().Set("Retry-After", fmt.Sprint(n*n*n*n))
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	must(t, r.send(batch("a")))
	if pause := r.received()[1].at.Sub(r.received()[0].at); pause < time.Second {
		t.Errorf("the pause was %s", pause)
	}
	wantText(t, r.firstTrouble(), "retrying in 1m21s")
}

func TestRetryAfterIsReadInBothFormsAndCapped(t *testing.T) {
	const at = "Fri, 01 Jan 2027 00:01:00 GMT"
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for text, expected := range map[string]time.Duration{
		"": 0, "soon": 0, "-1": 0, "NaN": 0, "7": 7 * time.Second, "0.5": time.Second / 2, "99999999999999999999": longestPause,
		at: time.Minute, "Fri Jan  1 00:00:09 2027": 9 * time.Second,
		"Thu, 01 Jan 1970 00:00:00 GMT": 0, "Fri, 01 Jan 9999 00:00:00 GMT": longestPause,
	} {
		want(t, retryAfter(http.Header{"Retry-After": {text}}, now), expected)
	}
	want(t, retryAfter(http.Header{"Retry-After": {at}, "Date": {"Fri, 01 Jan 2027 00:00:50 GMT"}}, now), 10*time.Second)
}

func TestNoSecretThatAServerRepeatsIsShown(t *testing.T) {
	const settings = "url: 'http://SERVER/hook/hunter2-a?key=hunter2%20b', headers: {X-Key: 'Key hunter2-c'}, username: u, password: hunter2"
	r := newRig(t, settings, func(w http.ResponseWriter, r request, n int) {
		w.WriteHeader(map[bool]int{true: 400, false: 500}[n == 1])
		_, password, _ := r.BasicAuth()
		fmt.Fprintln(w, "wrong", r.RequestURI, r.URL.Query(), r.Header["X-Key"], r.Header["Authorization"], password)
	})
	shown := fmt.Sprint(r.send(batch("a")), r.firstTrouble())
	r.server.Close()
	shown += r.firstTrouble()
	wantText(t, shown, "wrong (secret)")
	if strings.Contains(shown, "hunter2") || strings.Contains(shown, "dTpodW50ZXIy") {
		t.Error(shown)
	}
}
