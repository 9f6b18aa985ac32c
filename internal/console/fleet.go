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
	return nil, a.unreported("daemon with the id", r.PathValue("daemon"))
}

func (a *api) topology(r *http.Request) (any, error) {
	if t := a.fleet.Topology(r.PathValue("topology"), time.Now()); t != nil {
		return t, nil
	}
	return nil, a.noTopology(r)
}

func (a *api) noTopology(r *http.Request) error {
	return a.unreported("topology named", r.PathValue("topology"))
}

func (a *api) unreported(kind, name string) error {
	if err := a.fleet.Forbidden(); err != nil {
		return refuse(http.StatusForbidden, "the daemons' reports cannot be read: %w", err)
	}
	return refuse(http.StatusNotFound, "no %s %.250q has reported in the last hour", kind, name)
}
