package audit

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/positions"
)

const (
	// maxStreams and maxTips, which is for one stream, bound what a source remembers. What was used longest ago goes.
	maxStreams = 1 << 15
	maxTips    = 256

	noteVersion = 1
	tipSize     = 32
)

// Sink is implemented by the settings of a sink whose Description has Audit.
type Sink interface {
	// AuditedTopic returns its topic, and the zone of the dates in that.
	AuditedTopic() (*component.Template, *time.Location)
}

// markOf stands for how a sink chooses topics. A sink that meets a link with another mark, as after a reload,
// cannot vouch that the event's predecessor went to the same topic.
func markOf(s Sink) (mark [markSize]byte) {
	topic, zone := s.AuditedTopic()
	binary.BigEndian.PutUint32(mark[:], uint32(xxhash.Sum64String(topic.String()+" "+zone.String()))|1)
	return mark
}

// Plan says how a source's events are linked for one channel.
type Plan struct {
	seed  uint64
	mark  [markSize]byte
	topic *component.Template // nil if it does not depend on the event
	zone  *time.Location
}

// NewPlan returns the plan for the way that has these names. sink is nil if it leads to a group, where any
// member may get an event.
func NewPlan(sink Sink, names ...string) *Plan {
	p := new(Plan)
	if sink != nil {
		p.mark = markOf(sink)
		topic, zone := sink.AuditedTopic()
		if _, fixed := topic.Literal(); !fixed {
			p.topic, p.zone = topic, zone
		}
	}
	p.seed = xxhash.Sum64(fmt.Appendf(nil, "%q %x", names, p.mark))
	return p
}

// Chains knows where the chains of one source end. It is for one goroutine at a time.
type Chains struct {
	resumes bool
	streams map[streamKey]*tips
	calls   int64 // of Link
	unsaved []*tips
	dropped []event.Position
	text    []byte
}

// A streamKey has no log if the source resumes, as its positions name the streams alone. Other sources may
// have one stream for many logs, as a UDP port has for its senders.
type streamKey struct{ log, stream string }

// tips are the ends of one stream's chains.
type tips struct {
	streamKey
	list    []tip
	latest  int
	used    int64
	unsaved bool
}

type tip struct {
	plan, chain uint64 // plan is its plan's seed
	point
	used int64
	name []byte // as in the header
}

// NewChains returns the chains of a source, which resumes from stored positions or does not.
func NewChains(resumes bool) *Chains {
	return &Chains{resumes: resumes, streams: map[streamKey]*tips{}}
}

// Link links a batch's events to their predecessors. One that has no stream or no topic gets no link.
func (c *Chains) Link(p *Plan, b *event.Batch) {
	c.calls++
	var s *tips
	var seed uint64
	for i := range b.Len() {
		e := b.At(i)
		origin := e.Origin()
		if origin.Stream == "" {
			continue
		}
		if s == nil || !e.Follows(b.At(i-1)) {
			s = c.use(origin)
			seed = p.seed ^ xxhash.Sum64String(s.log)
		}
		chain := seed
		if p.topic != nil {
			topic, err := p.topic.Append(c.text[:0], e, p.zone)
			if err != nil {
				continue
			}
			c.text, chain = topic, seed+xxhash.Sum64(topic)
		}
		t, first := s.find(chain)
		// Without positions, nothing tells a source that has gone back from one that has not.
		if first = first || !c.resumes && t.used != c.calls && origin.End <= t.at; first {
			t.plan, t.point, t.name = p.seed, point{at: origin.Start}, c.name(chain)
		}
		c.text = append(appendLink(c.text[:0], p.mark, origin.Start, origin.End, t.point, first), t.name...)
		e.SetLink(c.text)
		t.point, t.used = t.next(origin.End), c.calls
	}
	if len(c.streams) > maxStreams {
		byUse := slices.SortedFunc(maps.Values(c.streams), func(x, y *tips) int { return cmp.Compare(x.used, y.used) })
		for _, s := range byUse[:len(byUse)-maxStreams*3/4] {
			c.forget(s)
		}
	}
}

// name adds a random run for a source that does not resume: another process may have the same stream.
func (c *Chains) name(chain uint64) []byte {
	name := strconv.AppendUint(make([]byte, 0, 24), chain, 36)
	if !c.resumes {
		name = strconv.AppendUint(append(name, '.'), uint64(rand.Uint32()), 36)
	}
	return name
}

func (c *Chains) use(origin event.Origin) *tips {
	key := streamKey{stream: origin.Stream}
	if !c.resumes {
		key.log = origin.Log
	}
	s := c.streams[key]
	if s == nil {
		s = &tips{streamKey: key}
		c.streams[key] = s
	}
	s.used = c.calls
	c.touch(s)
	return s
}

func (c *Chains) touch(s *tips) {
	if c.resumes && !s.unsaved {
		s.unsaved, c.unsaved = true, append(c.unsaved, s)
	}
}

// Retain ends the chains of all but these plans, of which some may be nil. If one went on when its audit is
// turned on again, it would vouch for the lines in between.
func (c *Chains) Retain(plans []*Plan) {
	ended := func(t tip) bool {
		return !slices.ContainsFunc(plans, func(p *Plan) bool { return p != nil && p.seed == t.plan })
	}
	for _, s := range c.streams {
		before := len(s.list)
		if s.list, s.latest = slices.DeleteFunc(s.list, ended), 0; len(s.list) == 0 {
			c.forget(s)
		} else if len(s.list) < before {
			c.touch(s)
		}
	}
}

// find lends a chain's tip until the next call.
func (s *tips) find(chain uint64) (_ *tip, isNew bool) {
	if len(s.list) > 0 && s.list[s.latest].chain == chain {
		return &s.list[s.latest], false
	}
	oldest := 0
	for i := range s.list {
		if s.list[i].chain == chain {
			s.latest = i
			return &s.list[i], false
		}
		if s.list[i].used < s.list[oldest].used {
			oldest = i
		}
	}
	if s.latest = oldest; len(s.list) < maxTips {
		s.latest, s.list = len(s.list), append(s.list, tip{})
	}
	s.list[s.latest] = tip{chain: chain}
	return &s.list[s.latest], true
}

func (c *Chains) forget(s *tips) {
	delete(c.streams, s.streamKey)
	if s.unsaved = false; c.resumes {
		c.dropped = append(c.dropped, event.Position{Key: positions.OfChains(s.stream)})
	}
}

// Notes returns what is to be stored together with a batch's positions, once it has been linked. A stream is
// forgotten with the position that has its name.
func (c *Chains) Notes(reached []event.Position) []event.Position {
	if len(reached) == 0 || len(c.streams)+len(c.dropped) == 0 {
		return nil
	}
	for _, p := range reached {
		if s := c.streams[streamKey{stream: p.Key}]; s != nil && p.Value == nil {
			c.forget(s)
		}
	}
	notes := c.dropped
	for _, s := range c.unsaved {
		if s.unsaved {
			s.unsaved, notes = false, append(notes, event.Position{Key: positions.OfChains(s.stream), Value: s.encode()})
		}
	}
	clear(c.unsaved)
	c.unsaved, c.dropped = c.unsaved[:0], nil
	return notes
}

func (s *tips) encode() []byte {
	note := append(make([]byte, 0, 1+len(s.list)*tipSize), noteVersion)
	for _, t := range s.list {
		for _, n := range [...]uint64{t.plan, t.chain, uint64(t.at), uint64(t.since)} {
			note = binary.BigEndian.AppendUint64(note, n)
		}
	}
	return note
}

// Restore takes the stored notes, with their streams as keys. The chains of one that it cannot read start anew.
func (c *Chains) Restore(notes []event.Position) {
	for _, note := range notes {
		s := &tips{streamKey: streamKey{stream: note.Key}}
		c.streams[s.streamKey] = s
		if len(note.Value)%tipSize != 1 || note.Value[0] != noteVersion {
			continue
		}
		for p := range slices.Chunk(note.Value[1:], tipSize) {
			word := func(i int) uint64 { return binary.BigEndian.Uint64(p[8*i:]) }
			s.list = append(s.list, tip{plan: word(0), chain: word(1), point: point{int64(word(2)), int64(word(3))}, name: c.name(word(1))})
		}
	}
}
