package consumer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/wake"
)

// surveyEvery is how soon added partitions are noticed, and how fresh the lag is while reading is held up.
const surveyEvery = 10 * time.Second

// lastingRefusals is more than a partition meets when its leader changes.
const lastingRefusals = 5

// router gives each claim to the fetcher of its partition's leader.
type router struct {
	*Consumer
	fetchers map[string]*fetcher
}

func (c *Consumer) route(ctx context.Context) {
	r := &router{Consumer: c, fetchers: map[string]*fetcher{}}
	var retries backoff.Backoff
	for ctx.Err() == nil {
		problems := r.survey(ctx)
		for _, topic := range append(c.topicNames(), anyTopic) {
			if err := problems[topic]; err == nil {
				c.Part.Recovered("topic " + topic)
			} else if retries.Lasting() && ctx.Err() == nil {
				c.Part.Trouble("topic "+topic, err)
			}
		}
		pause := surveyEvery
		if len(problems) > 0 {
			pause = retries.Next()
		} else {
			retries.Reset()
		}
		select {
		case <-time.After(pause):
		case <-c.wakeRouter:
		case <-ctx.Done():
		}
	}
}

// survey looks at the topics, and returns what keeps any of them from being read.
func (r *router) survey(ctx context.Context) map[string]error {
	problems := map[string]error{}
	if err := r.match(ctx); err != nil {
		problems[anyTopic] = err
		return problems
	}
	names := r.topicNames()
	layouts, err := r.client.Layouts(ctx, names, false)
	for _, topic := range names {
		if problem := errors.Join(err, layouts[topic].Err); problem != nil {
			problems[topic] = problem
		}
	}
	if err != nil {
		return problems
	}
	r.noteLayouts(layouts)
	if !r.Once || r.hasTargets() {
		r.assign(ctx, layouts)
	}

	ends := r.endOffsets(ctx, layouts, problems)
	r.mu.Lock()
	for p, cl := range r.claims {
		if cl.stable = max(cl.stable, ends[p]); cl.refusals >= lastingRefusals {
			problems[p.Topic] = fmt.Errorf("%w; retrying until it works", cl.refusal)
		}
	}
	first := r.Once && r.targets == nil && len(problems) == 0
	if first {
		r.targets = ends
		maps.DeleteFunc(ends, func(p partition, _ int64) bool { return r.topics[p.Topic].Endless })
	}
	r.mu.Unlock()
	if first {
		r.assign(ctx, layouts)
		wake.Poke(r.wakeMember)
	}
	return problems
}

// anyTopic is the name under which trouble with the list of topics is reported.
const anyTopic = "patterns"

// match looks which topics there are for Match. With Once it does so only at the start.
func (r *router) match(ctx context.Context) error {
	if r.Match == nil || r.hasTargets() {
		return nil
	}
	names, err := r.client.Topics(ctx)
	if err != nil {
		return err
	}
	topics := map[string]Subscription{}
	for _, name := range names {
		if subscription, matches := r.Match(name); matches {
			topics[name] = subscription
		}
	}
	maps.Copy(topics, r.Topics)
	r.mu.Lock()
	defer r.mu.Unlock()
	for name := range topics {
		if _, known := r.topics[name]; !known {
			r.missed[name] = r.matched
			wake.Poke(r.wakeMember)
		}
	}
	for name := range r.topics {
		if _, stays := topics[name]; !stays {
			r.Part.Recovered("topic " + name)
			delete(r.counts, name)
			delete(r.missed, name)
		}
	}
	if len(topics) == 0 && !r.matched {
		r.Log.Warn().Msg("no topic matches yet")
	}
	r.topics, r.matched = topics, true
	return nil
}

func (r *router) hasTargets() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.targets != nil
}

func (c *Consumer) noteLayouts(layouts map[string]kafka.Layout) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for topic, layout := range layouts {
		if missing := errors.Is(layout.Err, sarama.ErrUnknownTopicOrPartition); missing || layout.Err == nil {
			c.counts[topic], c.missed[topic] = len(layout.Leaders), c.missed[topic] || missing
		}
	}
}

func (r *router) assign(ctx context.Context, layouts map[string]kafka.Layout) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, cl := range r.claims {
		leaders := layouts[cl.Topic].Leaders
		if cl.reader == nil || cl.fetcher != nil || int(cl.ID) >= len(leaders) || leaders[cl.ID] == "" {
			continue
		}
		addr := leaders[cl.ID]
		f := r.fetchers[addr]
		if f == nil {
			f = &fetcher{Consumer: r.Consumer, addr: addr, wake: make(chan struct{}, 1)}
			r.fetchers[addr] = f
			r.running.Go(func() { f.run(ctx) })
		}
		cl.fetcher = f
		wake.Poke(f.wake)
	}
}

// endOffsets returns the last stable offsets of the claims or, until Once has its targets, of every
// partition. It adds to problems.
func (r *router) endOffsets(ctx context.Context, layouts map[string]kafka.Layout, problems map[string]error) map[partition]int64 {
	byLeader := map[string]map[partition]int64{}
	r.mu.Lock()
	for topic, layout := range layouts {
		for id, addr := range layout.Leaders {
			p := partition{Topic: topic, ID: int32(id)}
			switch {
			case r.claims[p] == nil && (!r.Once || r.targets != nil):
			case addr == "":
				problems[topic] = fmt.Errorf("partition %d of topic %s has no leader: bring its brokers back", id, topic)
			case byLeader[addr] == nil:
				byLeader[addr] = map[partition]int64{p: sarama.OffsetNewest}
			default:
				byLeader[addr][p] = sarama.OffsetNewest
			}
		}
	}
	r.mu.Unlock()

	ends := map[partition]int64{}
	for addr, asked := range byLeader {
		conn, err := r.client.Dial(ctx, addr, callTimeout)
		if err == nil {
			var found map[partition]int64
			found, err = conn.Offsets(sarama.ReadCommitted, asked)
			maps.Copy(ends, found)
			conn.Close()
		}
		for p := range asked {
			if _, found := ends[p]; !found {
				problems[p.Topic] = err
			}
		}
	}
	return ends
}
