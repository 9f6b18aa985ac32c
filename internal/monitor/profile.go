package monitor

import (
	"cmp"
	"fmt"
	"net/http"
	"runtime/pprof"
	"strconv"
	"time"
)

const maxProfileSeconds = 300

// serveProfile answers what `go tool pprof` asks. Package net/http/pprof would also put the profiles on the
// default mux of every program that imports a runner, with no guard.
func serveProfile(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if name == "profile" {
		serveCPUProfile(w, r)
		return
	}
	profile := pprof.Lookup(name)
	if profile == nil {
		if name != "" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintln(w, "The profiles under /debug/pprof/ are profile?seconds=30 (the CPU), heap, allocs and goroutine?debug=1.")
		return
	}
	debug, _ := strconv.Atoi(r.FormValue("debug"))
	_ = profile.WriteTo(w, debug) // the client has left
}

func serveCPUProfile(w http.ResponseWriter, r *http.Request) {
	seconds, err := strconv.Atoi(cmp.Or(r.FormValue("seconds"), "30"))
	if err != nil || seconds < 1 || seconds > maxProfileSeconds {
		http.Error(w, fmt.Sprintf("seconds is from 1 to %d", maxProfileSeconds), http.StatusBadRequest)
		return
	}
	length := time.Duration(seconds) * time.Second
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(length + 30*time.Second)) // a closed connection ends the context
	if err := pprof.StartCPUProfile(w); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	defer pprof.StopCPUProfile()
	select {
	case <-time.After(length):
	case <-r.Context().Done():
	}
}
