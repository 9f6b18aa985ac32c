package monitor

import (
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"
)

// sumUpEvery is how often something that keeps happening is logged again.
const sumUpEvery = time.Minute

type repeats struct {
	latest        error
	since, logged time.Time
	unlogged      int
}

// note logs the first of a kind, and then one line a minute for all that came since.
func note(log *zerolog.Logger, kinds map[string]*repeats, key string, err error) {
	now := time.Now()
	r := kinds[key]
	if r == nil {
		kinds[key] = &repeats{latest: err, since: now, logged: now}
		log.Warn().Msg(err.Error())
		return
	}
	r.latest = err
	if r.unlogged++; now.Sub(r.logged) >= sumUpEvery {
		r.sumUp(log)
	}
}

func (r *repeats) sumUp(log *zerolog.Logger) {
	if r.unlogged > 0 {
		log.Warn().Int("times", r.unlogged).Str("in", time.Since(r.logged).Round(time.Second).String()).Msg(r.latest.Error())
		r.logged, r.unlogged = time.Now(), 0
	}
}

// SumUp logs the repeats of warnings that no line has counted yet. A daemon calls it at its end.
func (m *Monitor) SumUp() {
	for _, p := range m.allParts() {
		p.mu.Lock()
		for _, r := range p.warnings {
			r.sumUp(&p.Log)
		}
		p.mu.Unlock()
	}
}

// Trouble implements component.Reporter.
func (p *Part) Trouble(with string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	note(&p.Log, p.troubles, with, err)
}

// Recovered implements component.Reporter.
func (p *Part) Recovered(with string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r := p.troubles[with]; r != nil {
		p.Log.Info().Str("after", time.Since(r.since).Round(time.Second).String()).Msg("recovered: " + with)
		delete(p.troubles, with)
	}
}

// Forget drops a trouble without a word. It is for work that has ended without getting through, as at a stop
// or when its partition is gone.
func (p *Part) Forget(with string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.troubles, with)
}

// ForgetTroubles drops all troubles but one without a word, as the instance that had them is gone.
func (p *Part) ForgetTroubles(except string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for with := range p.troubles {
		if with != except {
			delete(p.troubles, with)
		}
	}
}

// Warn implements component.Reporter.
func (p *Part) Warn(kind string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	note(&p.Log, p.warnings, kind, err)
}

// Lost implements component.Reporter.
func (p *Part) Lost(cause string, err error) {
	p.losses.Add(1)
	p.monitor.losses.WithLabelValues(string(p.Kind), p.Name, cause).Inc()
	p.Warn(cause, err)
}

// LostEvents implements component.Reporter.
func (p *Part) LostEvents(cause string, events int64, err error) {
	p.monitor.lostEvents.WithLabelValues(string(p.Kind), p.Name, cause).Add(float64(events))
	p.Lost(cause, err)
}

// Started notes that a sink has been opened, or a group joined.
func (p *Part) Started() { p.started.Store(true) }

// SetRunning says whether the daemon is between its start and the beginning of its end.
func (m *Monitor) SetRunning(running bool) { m.running.Store(running) }

func (p *Part) describeTroubles() []string {
	if p.gone.Load() {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var lines []string
	for _, r := range p.troubles {
		lines = append(lines, fmt.Sprintf("%s %s: %v", p.Kind, p.Name, r.latest))
	}
	slices.Sort(lines)
	return lines
}

// Troubles describes what is wrong now.
func (m *Monitor) Troubles() []string {
	var lines []string
	for _, p := range m.allParts() {
		lines = append(lines, p.describeTroubles()...)
	}
	return lines
}

// notReady says why events cannot flow. A source's trouble with one file does not stop the others.
func (m *Monitor) notReady() []string {
	if !m.running.Load() {
		return []string{"starting or stopping"}
	}
	var reasons []string
	for _, p := range m.allParts() {
		if p.Kind == Source || p.Kind == Report || p.Dispensable.Load() || p.gone.Load() {
			continue
		}
		troubles := p.describeTroubles()
		if len(troubles) == 0 && (p.Kind == Sink || p.Kind == Group) && !p.started.Load() {
			troubles = []string{fmt.Sprintf("%s %s: starting", p.Kind, p.Name)}
		}
		reasons = append(reasons, troubles...)
	}
	return reasons
}
