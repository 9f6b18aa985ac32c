package plugins_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/plugins"
)

// TestMain makes the test's own program the plugin.
func TestMain(m *testing.M) {
	if ending := os.Getenv("GREET_AND_HANG"); ending != "" {
		greetAndHang(ending)
		return
	}
	if os.Getenv("MILLRACE_PLUGIN") != "" {
		plugins.Serve(
			component.DefineSource("", "Counts.", func(_ context.Context, s *counter, env component.Env) (component.Source, error) {
				return &counting{s, env}, nil
			}),
			component.DefineProcessor("", "Edits.", func(context.Context, *struct{}, component.Env) (component.Processor, error) { return editor{}, nil }),
			component.DefineBolt("", "Sorts.", func(_ context.Context, _ *sorter, env component.Env) (component.Bolt, error) {
				return &sorting{place: env.Place}, nil
			}),
			component.DefineSink("", "Prints.", openPrinter),
		)
	}
	_ = flag.Set("test.parallel", "4")
	m.Run()
}

// misbehave does what a line says, unless an earlier process has done so.
func misbehave(line string) error {
	what, _, _ := strings.Cut(line, " ")
	if !strings.HasPrefix(what, "!") || os.Mkdir(what, 0o700) != nil {
		return nil //nolint:nilerr // the folder is the earlier process's mark
	}
	switch what {
	case "!crash":
		go panic("the plugin's own fault")
	case "!hang":
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	case "!flood":
		// os.Stderr would go through gRPC, which a loaded machine can make too slow for a flood.
		for text := []byte(strings.Repeat("x", 1<<20) + "\n"); ; {
			_, _ = syscall.Write(syscall.Stderr, text)
		}
	case "!outage":
		return errors.New("the database is away")
	}
	select {}
}

type printer struct {
	Prefix string                              `yaml:"prefix" help:"Goes before each line."`
	Count  int                                 `yaml:"count" min:"1" max:"9" help:"A number."`
	Mode   string                              `yaml:"mode" enum:"plain,settings,environment,transactions" default:"plain" help:"What to print."`
	Wait   time.Duration                       `yaml:"wait" default:"90m" help:"A duration."`
	Size   component.Size                      `yaml:"size" default:"1KiB" help:"A size."`
	File   string                              `yaml:"file" path:"file" help:"A path."`
	Secret component.Secret                    `yaml:"secret" help:"A secret."`
	Topic  *component.Template                 `yaml:"topic" help:"A template."`
	Labels component.Mapping[string, []string] `yaml:"labels" help:"A mapping."`
	Inner  *struct {
		On bool `yaml:"on" default:"true" help:"A bool."`
	} `yaml:"inner" help:"A group."`
}

func (s *printer) Validate() error {
	if s.Count == 7 {
		return component.Invalid("count", "seven is unlucky")
	}
	return nil
}

func (s *printer) Describe() component.Description {
	return component.Description{Guarantee: "as it pleases", ExactlyOnce: s.Mode == "transactions", CommitEvery: 10 * time.Millisecond}
}

func openPrinter(_ context.Context, s *printer, env component.Env) (component.Sink, error) {
	switch s.Mode {
	case "settings":
		fmt.Fprintf(env.Stdout, "%s|%d|%s|%d|%s|%s|%s|%v|%v\n", s.Prefix, s.Count, s.Wait, s.Size, s.File, string(s.Secret), s.Topic, s.Labels, s.Inner)
	case "environment":
		fmt.Fprintf(env.Stdout, "%q %q\n", os.Getenv("GIVEN"), os.Getenv("PATH"))
		env.Log.Warn().Int("answer", 42).Msg("a line of the log")
		fmt.Println("a stray print")
		env.Report.Lost("overrun", errors.New("some are gone"))
	case "transactions":
		return new(ledger), nil
	}
	return component.SinkFunc(func(_ context.Context, b *event.Batch) error {
		var rejected component.Rejected
		for i := range b.Len() {
			if err := misbehave(string(b.At(i).Body())); err != nil {
				return err
			}
			if string(b.At(i).Body()) == "bad" {
				rejected = append(rejected, event.Failure{Index: i, Err: errors.New("it is bad")})
			} else if s.Mode == "plain" {
				fmt.Fprintf(env.Stdout, "%s\n", b.At(i).Body())
			}
		}
		return rejected
	}), nil
}

// ledger keeps its lines in one file, whose last line is the checkpoint.
type ledger struct{ lines []string }

func (l *ledger) Send(_ context.Context, b *event.Batch) (component.Wait, error) {
	for i := range b.Len() {
		l.lines = append(l.lines, string(b.At(i).Body()))
	}
	return nil, nil
}

func (l *ledger) Recover(context.Context) (int64, error) {
	text, _ := os.ReadFile("ledger")
	if l.lines = strings.Fields(string(text)); len(l.lines) == 0 {
		return 0, nil
	}
	last := l.lines[len(l.lines)-1]
	l.lines = l.lines[:len(l.lines)-1]
	return strconv.ParseInt(last, 10, 64)
}

func (l *ledger) Commit(_ context.Context, checkpoint int64) error {
	text := fmt.Appendln([]byte(strings.Join(l.lines, " ")), "", checkpoint)
	return errors.Join(misbehave("!outage"), os.WriteFile("ledger", text, 0o600), misbehave("!crash"))
}

func (*ledger) Close(context.Context) error { return nil }

type counter struct {
	Until   int    `yaml:"until" required:"true" help:"The last number."`
	Trouble string `yaml:"trouble" help:"What to do halfway."`
}

func (*counter) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Resumes: true}
}

type counting struct {
	*counter
	env component.Env
}

func (c *counting) Run(ctx context.Context, in component.Intake) error {
	last := 0
	for _, p := range in.Saved() {
		last, _ = strconv.Atoi(string(p.Value))
	}
	for n := last + 1; n <= c.Until; n++ {
		if n == c.Until/2 {
			if err := misbehave(c.Trouble); err != nil {
				return err
			}
		}
		b, text, durable := in.NewBatch(), []byte(strconv.Itoa(n)), make(chan struct{})
		b.Add(text, int64(n), int64(n)+1)
		b.AddPosition(event.Position{Key: "last", Value: text})
		if err := in.Send(ctx, b, func() { close(durable) }); err != nil {
			return err
		}
		if n == c.Until {
			in.Flush()
			<-durable
			c.env.Log.Info().Msg("all is durable")
		}
	}
	if !c.env.Once {
		<-ctx.Done()
	}
	return ctx.Err()
}

type editor struct{}

func (editor) Process(_ context.Context, b *event.Batch) error {
	for i := range b.Len() {
		e := b.At(i)
		line := string(e.Body())
		if err := misbehave(line); err != nil {
			return err
		}
		e.SetBody([]byte(strings.ToUpper(line)))
		e.SetField([]byte("size"), event.Int(int64(len(line))))
		e.Delete(event.Field("file"))
		switch line {
		case "twice":
			e.AddPart(0, 0).SetBody([]byte("AGAIN"))
		case "drop":
			e.Drop()
		case "fail":
			e.Fail(errors.New("it is no good"))
		case "panic":
			panic("a bug")
		}
	}
	return nil
}

type sorter struct{}

func (*sorter) DescribeBolt() component.BoltDescription {
	return component.BoltDescription{Streams: []string{"long"}, Tick: time.Minute}
}

type sorting struct {
	place *component.Place
	seen  int64
}

func (s *sorting) Process(_ context.Context, in *event.Batch, t component.Task) error {
	for i := range in.Len() {
		if s.seen++; len(in.At(i).Body()) > 3 {
			feeder, _ := t.From()
			t.Emit("long", in.At(i)).SetField([]byte("from"), event.String(s.place.Topology+"/"+feeder))
		} else {
			in.At(i).Drop()
		}
	}
	return nil
}

func (s *sorting) Tick(_ context.Context, t component.Task) error {
	t.Row(component.DefaultStream).Drop()
	row := t.Row(component.DefaultStream)
	row.SetField([]byte("seen"), event.Int(s.seen))
	row.SetField([]byte("at"), event.Time(t.Clock().Now))
	row.SetField([]byte("final"), event.Bool(t.Clock().Final))
	return nil
}
