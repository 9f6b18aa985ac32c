package cases

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/cli"
)

// tally counts bodies in its state. It emits a count a minute after the body's first event, by either clock.
type tally struct{}

func (*tally) DescribeBolt() component.BoltDescription {
	state := &component.StateDescription{By: []event.Path{event.Field("body")}, EventTime: true}
	return component.BoltDescription{Rows: true, Tick: time.Second, State: state}
}

func (*tally) Process(_ context.Context, in *event.Batch, t component.Task) error {
	for i := range in.Len() {
		e := in.At(i)
		former := t.State().Get(e.Body())
		if err := t.State().Put(e.Body(), append([]byte{0}, former...)); err != nil {
			return err
		}
		if former == nil {
			t.State().SetTimer(e.Body(), component.EventTimer, e.Time().Add(time.Minute))
		}
	}
	return nil
}

func (*tally) Tick(_ context.Context, t component.Task) error {
	until := t.Clock().Watermark
	if t.Clock().Quiet.After(until) {
		until = t.Clock().Quiet
	}
	if t.Clock().Final {
		until = defaultStart.AddDate(100, 0, 0)
	}
	if until.IsZero() {
		return nil
	}
	for key, value := range t.State().Due(component.EventTimer, until) {
		row := t.Row(component.DefaultStream)
		row.SetField([]byte("word"), event.Bytes(key))
		row.SetField([]byte("n"), event.Int(int64(len(value))))
		t.State().Delete(key)
	}
	return nil
}

// broken goes wrong in the way that its setting says.
type broken struct {
	How     string `yaml:"how"`
	release <-chan struct{}
}

func (*broken) DescribeBolt() component.BoltDescription {
	return component.BoltDescription{Tick: time.Second}
}

func (b *broken) Process(context.Context, *event.Batch, component.Task) error {
	switch b.How {
	case "outage":
		return errors.New("the database is away")
	case "deaf":
		<-b.release
	}
	return nil
}

func (*broken) Tick(context.Context, component.Task) error { return errors.New("the tick is broken") }

// shout is the settings of a sink that renders events itself, and rejects empty ones.
type shout struct{}

func (*shout) Render(dst []byte, e event.Event) ([]byte, error) {
	if len(e.Body()) == 0 {
		return nil, errors.New("nothing to shout")
	}
	return append(dst, strings.ToUpper(string(e.Body()))...), nil
}

func catalog(t testing.TB) []component.Definition {
	return append(cli.Components(),
		component.DefineBolt("tally", "", func(_ context.Context, s *tally, _ component.Env) (component.Bolt, error) { return s, nil }),
		component.DefineBolt("broken", "", func(_ context.Context, s *broken, _ component.Env) (component.Bolt, error) {
			return &broken{s.How, t.Context().Done()}, nil
		}),
		component.DefineSink[shout]("shout", "", nil))
}

func topologyOf(bolt, sink string) string {
	return "name: t\nkafka: {brokers: unused}\nspouts: {in: {topics: logs}}\nbolts: {it: {from: in, " + bolt + "}}\nsinks: {out: {" + sink + "}}\n"
}

func agentOf(processor, sink string) string {
	return "sources: {app: {type: stdin, processors: [" + processor + "]}}\nsinks: {out: {" + sink + "}}\n"
}

// write takes names and texts in turn, and returns the folder that it has put them in.
func write(t testing.TB, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// report returns what the cases print, or the problems of their file.
func report(t *testing.T, limit time.Duration, configuration, cases string, more ...string) (text string, passed bool) {
	t.Helper()
	dir := write(t, append(more, "c.yaml", configuration, "c.test.yaml", cases)...)
	var out strings.Builder
	if file, err := Load(filepath.Join(dir, "c.test.yaml"), catalog(t)); err != nil {
		out.WriteString(err.Error())
	} else {
		passed = true
		for _, c := range file.Cases {
			result := c.Run(t.Context(), limit)
			result.Print(&out)
			passed = passed && len(result.Failures) == 0
		}
	}
	return strings.ReplaceAll(out.String(), dir+"/", ""), passed
}

func wantPass(t *testing.T, configuration, cases string, more ...string) {
	t.Helper()
	if text, passed := report(t, time.Minute, configuration, cases, more...); !passed {
		t.Error(text)
	}
}

func wantFailure(t *testing.T, configuration, cases string, parts ...string) {
	t.Helper()
	text, passed := report(t, time.Minute, configuration, cases)
	for _, part := range parts {
		if passed || !strings.Contains(text, part) {
			t.Errorf("%s\nwant a failure with %q, got:\n%s", cases, part, text)
		}
	}
}
