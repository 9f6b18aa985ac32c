package console

import (
	"net/http"
	"time"
)

func (a *api) wholeFleet(*http.Request) (any, error) { return a.fleet.Summary(time.Now()), nil }

func (a *api) daemon(r *http.Request) (any, error) {
	if d := a.fleet.Daemon(r.PathValue("daemon"), time.Now()); d != nil {
		return d, nil
	}
	return nil, refuse(http.StatusNotFound, "no daemon with the id %.250q has reported in the last hour", r.PathValue("daemon"))
}

func (a *api) topology(r *http.Request) (any, error) {
	if t := a.fleet.Topology(r.PathValue("topology"), time.Now()); t != nil {
		return t, nil
	}
	return nil, noTopology(r)
}

func noTopology(r *http.Request) error {
	return refuse(http.StatusNotFound, "no topology named %.250q has reported in the last hour", r.PathValue("topology"))
}
