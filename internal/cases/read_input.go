package cases

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/internal/settings"
)

const maxInputFile = 16 << 20

// Details are those of one record, or beside an input those of all its records.
type Details struct {
	To        *settings.Name `yaml:"to"`
	Topic     *settings.Name `yaml:"topic"`
	Partition *int32         `yaml:"partition" min:"0" max:"1023"`
	Key       *string        `yaml:"key"`
	Time      *instant       `yaml:"time"`
	Fields    object         `yaml:"fields"`
}

type writtenInput struct {
	Input   *settings.Node `yaml:"input"`
	File    string         `yaml:"file" path:"file"`
	Details `yaml:",inline"`
}

type writtenRecord struct {
	Body    any `yaml:"body"`
	Details `yaml:",inline"`
}

func (w *writtenInput) given() bool { return w.Input != nil || w.File != "" }

func (r *reader) refuseStrayDetails(s settings.Scope, w *writtenInput) {
	if !w.given() && !reflect.ValueOf(w.Details).IsZero() {
		r.Report(s, s.Place, "to, topic, partition, key, time and fields describe records: write them beside input or file")
	}
}

func (d Details) over(common Details) Details {
	return Details{
		cmp.Or(d.To, common.To), cmp.Or(d.Topic, common.Topic), cmp.Or(d.Partition, common.Partition),
		cmp.Or(d.Key, common.Key), cmp.Or(d.Time, common.Time), slices.Concat(common.Fields, d.Fields),
	}
}

func (r *reader) readInput(n *settings.Node, s settings.Scope, w *writtenInput) step {
	s.Place = n.Locate("input", n.Locate("file", s.Place))
	feeding := step{action: feed, line: s.Line}
	add := func(d Details, bodies ...string) {
		to := r.inletOf(s, d)
		for _, body := range bodies {
			feeding.records = append(feeding.records, record{to, body, d.Key, d.Time, d.Fields})
		}
	}
	switch {
	case w.File != "" && w.Input != nil:
		r.Report(s, s.Place, "it has both input and file: make a step of each")
	case w.File != "":
		add(w.Details, r.readLines(s, w.File)...)
	case w.Input.IsNull():
		r.Report(s, s.Place, "input: has no value: give it lines or records")
	}
	for _, item := range r.items(n, s, "input") {
		if item.isText {
			add(w.Details, lines(item.text)...)
			continue
		}
		if _, isMapping := item.Keys(); !isMapping {
			r.Report(s, item.Place, "input: expected a line, or a record such as {body: text}")
			continue
		}
		var own writtenRecord
		r.Decode(item.Node, settings.Scope{Owner: s.Owner + ": input", Place: item.Place}, &own)
		body, isText := item.Lookup("body")
		if !isText && own.Body != nil {
			body.Text = jsonOf(own.Body)
		}
		add(own.over(w.Details), body.Text)
	}
	return feeding
}

func (r *reader) readLines(s settings.Scope, path string) []string {
	raw, err := readAtMost(path, maxInputFile+1)
	if len(raw) > maxInputFile {
		r.Report(s, s.Place, "file: %s is larger than 16 MiB, the limit for an input", path)
		return nil
	}
	if err == nil {
		raw, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	}
	if err != nil {
		r.Report(s, s.Place, "file: cannot read %s: %v", path, err)
	}
	if len(raw) == 0 {
		return nil
	}
	return lines(strings.ReplaceAll(string(raw), "\r\n", "\n"))
}

func (r *reader) inletOf(s settings.Scope, d Details) inlet {
	if t := r.config.Topology; t != nil {
		return r.partitionOf(s, t, d)
	}
	if d.Topic != nil || d.Partition != nil {
		r.Report(s, s.Place, "topic and partition are only for a topology")
	}
	var names []string
	for _, source := range r.config.Agent.Sources {
		names = append(names, source.Name)
	}
	return inlet{name: r.choose(s, "source", d.To, names)}
}

func (r *reader) partitionOf(s settings.Scope, t *config.Topology, d Details) (in inlet) {
	var names []string
	for _, spout := range t.Spouts {
		names = append(names, spout.Name)
	}
	if d.Partition != nil {
		in.partition.ID = *d.Partition
	}
	if d.Topic == nil {
		if in.name = r.choose(s, "spout", d.To, names); in.name == "" {
			return in
		}
		if topics := t.Spouts[slices.Index(names, in.name)].Topics; len(topics) > 0 {
			in.partition.Topic = topics[0]
		} else {
			r.Report(s, s.Place, "spout %q reads by a pattern: name a topic that matches it, with topic", in.name)
		}
		return in
	}
	spout, found := t.SpoutOf(d.Topic.Text)
	if !found {
		r.Report(s, d.Topic.Place, "topic: no spout reads %q", d.Topic.Text)
	} else if d.To != nil && d.To.Text != spout.Name {
		r.Report(s, d.To.Place, "to: the topic %q is read by spout %q", d.Topic.Text, spout.Name)
	}
	return inlet{spout.Name, flow.Partition{Topic: d.Topic.Text, ID: in.partition.ID}}
}

// choose returns "" after a problem.
func (r *reader) choose(s settings.Scope, noun string, to *settings.Name, names []string) string {
	switch {
	case to == nil && len(names) == 1:
		return names[0]
	case to == nil:
		r.Report(s, s.Place, "there are several %ss: say which gets this input, with to %s", noun, settings.Suggest("", names))
	case slices.Contains(names, to.Text):
		return to.Text
	default:
		r.Report(s, to.Place, "to: there is no %s %q %s", noun, to.Text, settings.Suggest(to.Text, names))
	}
	return ""
}
