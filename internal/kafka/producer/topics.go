package producer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/wake"
)

const (
	// refreshEvery is how soon added partitions are noticed.
	refreshEvery = 30 * time.Second
	// forgetAfter keeps dated topics from piling up.
	forgetAfter = 15 * time.Minute
	// wholeTopic stands for the partition in a trouble that is not about one.
	wholeTopic = -1
)

type topic struct {
	name       string
	options    *Options
	leaders    []string      // replaced, never changed
	known      chan struct{} // closed once there are leaders
	partitions []*partition
	usedAt     time.Time
	awaited    int            // calls of Leaders that wait for it
	troubled   map[int32]bool // partitions
}

func (p *Producer) topic(name string, now time.Time) *topic {
	t := p.topics[name]
	if t == nil {
		t = &topic{name: name, options: &p.options, known: make(chan struct{}), troubled: map[int32]bool{}}
		p.topics[name] = t
		wake.Poke(p.refresh)
	}
	t.usedAt = now
	return t
}

func (t *topic) partition(id int32) *partition {
	for int(id) >= len(t.partitions) {
		t.partitions = append(t.partitions, &partition{topic: t, id: int32(len(t.partitions)), limit: t.options.batchBytes(), epoch: -1})
	}
	return t.partitions[id]
}

func (t *topic) busy() bool {
	return t.awaited > 0 || slices.ContainsFunc(t.partitions, (*partition).busy)
}

// Leaders lends the address of each partition's leader, "" where there is none. It waits until the
// topic exists, and reports why. Unless options is nil, it holds for this topic from now on, but for InFlight.
func (p *Producer) Leaders(ctx context.Context, name string, options *Options) ([]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.topic(name, time.Now())
	if options != nil {
		t.options = options
	}
	if t.leaders != nil {
		return t.leaders, nil
	}
	t.awaited++
	wake.Poke(p.refresh)
	p.mu.Unlock()
	var err error
	select {
	case <-t.known:
	case <-ctx.Done():
		err = ctx.Err()
	case <-p.ctx.Done():
		err = context.Cause(p.ctx)
	}
	p.mu.Lock()
	t.awaited--
	return t.leaders, err
}

// watchTopics keeps the leaders up to date.
func (p *Producer) watchTopics() {
	var retries backoff.Backoff
	for {
		select {
		case <-p.refresh:
		case <-time.After(refreshEvery):
		case <-p.ctx.Done():
			return
		}
		for retries.Reset(); !p.refreshTopics(retries.Lasting()); {
			if retries.Sleep(p.ctx) != nil {
				return
			}
		}
	}
}

// refreshTopics reports whether every record now has a leader to go to.
func (p *Producer) refreshTopics(complain bool) (complete bool) {
	wanted, idle := p.topicNames()
	if len(wanted)+len(idle) == 0 {
		return true
	}
	// An idle topic that was deleted on purpose must not be created again just by asking for it.
	layouts, err := p.client.Layouts(p.ctx, slices.Concat(wanted, idle), false)
	if err == nil {
		err = p.createMissing(wanted, layouts)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return true
	}
	complete = true
	for _, t := range p.topics {
		layout, answered := layouts[t.name]
		problem := p.adopt(t, layout)
		if err != nil {
			problem = err
		}
		switch {
		case !t.busy() || answered && problem == nil:
			p.setTrouble(t, wholeTopic, nil)
		case complain && problem != nil:
			p.setTrouble(t, wholeTopic, problem)
			complete = false
		default:
			complete = false
		}
	}
	p.wakeLinks()
	return complete
}

// topicNames forgets the topics that are long unused, and lists the rest.
func (p *Producer) topicNames() (wanted, idle []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, t := range p.topics {
		switch {
		case t.busy():
			wanted = append(wanted, name)
		case time.Since(t.usedAt) < forgetAfter:
			idle = append(idle, name)
		case p.transaction != nil: // which cannot raise its epoch, and so keeps the topic's sequence numbers
		default:
			delete(p.topics, name)
			// Its sequence numbers are forgotten with it, and the brokers still know them.
			if slices.ContainsFunc(t.partitions, func(pt *partition) bool { return pt.epoch == p.epoch }) {
				p.raiseEpoch()
			}
		}
	}
	return wanted, idle
}

func (p *Producer) createMissing(names []string, layouts map[string]kafka.Layout) error {
	var leftToCluster []string
	for _, name := range names {
		if !errors.Is(layouts[name].Err, sarama.ErrUnknownTopicOrPartition) {
			continue
		}
		p.mu.Lock()
		options := p.topics[name].options
		p.mu.Unlock()
		if options.CreateTopics != nil {
			if err := p.client.CreateTopic(p.ctx, name, *options.CreateTopics, nil); err != nil {
				layouts[name] = kafka.Layout{Err: err}
			}
		} else if !options.MustExist {
			leftToCluster = append(leftToCluster, name)
		}
	}
	if len(leftToCluster) == 0 {
		return nil
	}
	created, err := p.client.Layouts(p.ctx, leftToCluster, true)
	maps.Copy(layouts, created)
	return err
}

// adopt takes a topic's new layout, and returns what still holds its records up.
func (p *Producer) adopt(t *topic, layout kafka.Layout) error {
	if layout.Leaders == nil {
		return layout.Err
	}
	if t.leaders == nil {
		close(t.known)
	}
	t.leaders = layout.Leaders
	for _, pt := range t.partitions {
		switch {
		case !pt.busy() || pt.leader() != "":
		case int(pt.id) >= len(t.leaders):
			p.fail(fmt.Errorf("topic %s has been made anew with fewer partitions", t.name))
		default:
			return fmt.Errorf("partition %d of topic %s has no leader: bring its brokers back", pt.id, t.name)
		}
	}
	return nil
}

// setTrouble notes a partition's trouble, or with nil its end. They are reported by topic.
func (p *Producer) setTrouble(t *topic, partition int32, err error) {
	if err != nil {
		t.troubled[partition] = true
		t.options.Report.Trouble("topic "+t.name, err)
	} else if t.troubled[partition] {
		if delete(t.troubled, partition); len(t.troubled) == 0 {
			t.options.Report.Recovered("topic " + t.name)
		}
	}
}
