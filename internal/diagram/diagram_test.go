package diagram

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/processors"
	"github.com/millrace-io/millrace/sinks"
	"github.com/millrace-io/millrace/sources"
)

type tally struct{}

func (*tally) DescribeBolt() component.BoltDescription {
	return component.BoltDescription{Streams: []string{"late"}, State: &component.StateDescription{By: []event.Path{event.Field("status")}}}
}

func wantWiring(t *testing.T, text, want string) {
	t.Helper()
	file, err := config.Parse("c.yaml", []byte(text), append(slices.Concat(sources.All(), processors.All(), sinks.All()), component.DefineBolt[tally]("tally", "", nil)))
	if err != nil {
		t.Fatal(err)
	}
	g, got := Of(file), "\n"
	for _, e := range g.Edges {
		got += fmt.Sprintf("%v -%s-> %v\n", g.Nodes[e.From], e.Label, g.Nodes[e.To])
	}
	if got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
}

func TestAnAgentShowsItsRoutesChannelsAndGroups(t *testing.T) {
	wantWiring(t, `
sources:
  app:
    type: stdin
    processors: {type: parse, format: json}
    route: {by: level, cases: {error: c}, rules: [{any: {a: [x, y], b: z}, channels: c}], default: []}
channels: {c: {group: {mode: failover}}}
sinks:
  one: {type: stdout, channel: c, priority: 2}
  two: {type: stdout, channel: c}
`, `
{source app [stdin source]} --> {processor app.1.parse []}
{processor app.1.parse []} --> {route app.route [default: no channel]}
{route app.route [default: no channel]} -level = error-> {channel c [memory channel, 4.0 MiB]}
{route app.route [default: no channel]} -a in [x, y] or b = z-> {channel c [memory channel, 4.0 MiB]}
{channel c [memory channel, 4.0 MiB]} --> {group c [failover group]}
{group c [failover group]} -priority 2-> {sink one [stdout sink]}
{group c [failover group]} -priority 0-> {sink two [stdout sink]}
`)
}

func TestATopologyShowsItsGroupingsStreamsAndState(t *testing.T) {
	wantWiring(t, `
name: web
kafka: {brokers: unused}
spouts: {in: {topics: logs, pattern: 'app-.*'}}
bolts:
  n: {type: tally, from: p, partitions: 3}
  p: {type: parse, format: json, from: in, parallelism: 4, group_by: host}
sinks:
  out: {type: kafka, from: [n, n.late], topic: stats}
`, `
{topic logs []} --> {spout in [spout]}
{pattern app-.* []} -pattern-> {spout in [spout]}
{spout in [spout]} -fields: host-> {bolt p [parse bolt 4 workers]}
{shuffle web-n-shuffle [3 partitions]} -by status-> {bolt n [tally bolt]}
{bolt n [tally bolt]} --> {state web-n-state []}
{bolt p [parse bolt 4 workers]} --> {shuffle web-n-shuffle [3 partitions]}
{sink out [kafka sink]} --> {topic stats []}
{bolt n [tally bolt]} --> {sink out [kafka sink]}
{bolt n [tally bolt]} -stream late-> {sink out [kafka sink]}
`)
}

func FuzzTextStaysTextInALabel(f *testing.F) {
	for _, text := range []string{"end", `a"] --> b["`, "<b>x</b> &amp; #35;", "`**x**`", "%%{init: {}}%%", "$$x$$", "fa:fa-car", "direction TB", "a|b\nc", "- _x_", "日志"} {
		f.Add(text)
	}
	code := regexp.MustCompile(`#\d+;`)
	f.Fuzz(func(t *testing.T, text string) {
		label, want := escape(text), strings.Join(strings.Fields(text), " ")
		if bare := code.ReplaceAllString(label, ""); strings.ContainsAny(bare, "\"#%&<>`*$:|\\[](){}\n") || strings.Contains(label, "direction ") {
			t.Errorf("%q has syntax in it", label)
		}
		got := html.UnescapeString(code.ReplaceAllString(label, "&$0"))
		if got != want && want != "" && utf8.ValidString(text) && !strings.ContainsFunc(want, unicode.IsControl) {
			t.Errorf("%q reads as %q", want, got)
		}
	})
}
