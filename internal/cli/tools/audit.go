package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/audit"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/kafka"
	kafkasink "github.com/millrace-io/millrace/sinks/kafka"
)

type auditFlags struct {
	path, brokers, log string
	topics             []string
	asJSON             bool

	address kafka.Address // check makes it of brokers
}

func auditCommand(catalog cli.Catalog) *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use:   "audit {-c FILE | --brokers ADDR --topic NAME}",
		Short: "Find the lines that a topic lacks, or has twice",
		Long: `Audit reads the committed records that a topic holds, and says for each host and file what is
complete, which byte ranges are missing, and which came twice. The records must come from an
agent's Kafka sink with audit: true.

With -c it audits the topics of the file's sinks that have audit: true. With --topic as well, the
file only says how to reach the cluster.

It exits with 1 if a range is missing, or if no record has the audit's header. A head that
retention may have removed is unknown, and so is what follows a stream's last record.`,
		Example: `  millrace audit --brokers 127.0.0.1:9092 --topic logs
  millrace audit -c agent.yaml --json
  millrace audit -c agent.yaml --topic logs-shop-20261225 --log web1:`,
		Args:    cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return f.check(cmd.Flags().Changed) },
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			audits, err := f.audits(catalog)
			if err != nil {
				return err
			}
			return f.run(cmd.Context(), cmd.OutOrStdout(), audits)
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.path, "config", "c", "", "the configuration `FILE`, or a folder of them")
	flags.StringVar(&f.brokers, "brokers", "", "the cluster's `ADDR`, as host:port, in place of a file")
	flags.StringSliceVar(&f.topics, "topic", nil, "the `NAMES` of the topics, each audited by itself")
	flags.StringVar(&f.log, "log", "", "only the logs with this `TEXT` in their name, which is host:path for a file")
	flags.BoolVar(&f.asJSON, "json", false, "print one line of JSON for each topic")
	return cmd
}

func (f *auditFlags) check(given func(flag string) bool) error {
	switch {
	case (f.path == "") == (f.brokers == ""):
		return errors.New("give either -c FILE, or --brokers ADDR and --topic NAME")
	case f.brokers != "" && !given("topic"):
		return errors.New("--brokers needs --topic NAME")
	case given("topic") && len(f.topics) == 0:
		return errors.New("--topic needs a topic's name")
	}
	for _, topic := range f.topics {
		if err := kafka.CheckTopic(topic); err != nil {
			return fmt.Errorf("--topic: %w", err)
		}
	}
	if f.brokers != "" {
		return f.address.UnmarshalText([]byte(f.brokers))
	}
	return nil
}

// An auditTarget is a topic, or the topics of a group's sinks.
type auditTarget struct {
	topics []auditTopic
	whole  bool
}

type auditTopic struct {
	cluster *kafka.Settings
	name    string
}

func (f *auditFlags) audits(catalog cli.Catalog) (targets []auditTarget, err error) {
	var file *config.File
	if f.path != "" {
		if file, err = catalog.Load(f.path); err != nil {
			return nil, err
		}
	}
	for _, topic := range f.topics {
		cluster := &kafka.Settings{Brokers: []kafka.Address{f.address}}
		if file != nil {
			if cluster = clusterWith(file, topic); cluster == nil {
				return nil, daemon.Misconfigured(fmt.Errorf("%s has no kafka sink that writes %s: give --brokers in place of the file", f.path, topic))
			}
		}
		targets = append(targets, auditTarget{topics: []auditTopic{{cluster, topic}}})
	}
	switch {
	case targets != nil:
	case file.Agent == nil:
		err = errors.New("it is a topology: name the topic that agents write with --topic")
	default:
		targets, err = auditedTopics(file.Agent)
	}
	if err != nil {
		return nil, daemon.Misconfigured(fmt.Errorf("%s: %w", f.path, err))
	}
	return targets, nil
}

// clusterWith returns the cluster of the sink that is most likely to write a topic, or nil.
func clusterWith(file *config.File, topic string) (cluster *kafka.Settings) {
	if file.Agent == nil {
		return &file.Topology.Kafka
	}
	best := -1
	for _, sink := range file.Agent.Sinks {
		if s, ok := sink.Settings.(*kafkasink.Settings); ok {
			if start, whole := s.Topic.Literal(); whole && start == topic {
				return &s.Kafka
			} else if !whole && strings.HasPrefix(topic, start) && len(start) > best {
				cluster, best = &s.Kafka, len(start)
			}
		}
	}
	return cluster
}

func auditedTopics(a *config.Agent) (targets []auditTarget, err error) {
	for _, channel := range a.Channels {
		sinks := a.SinksOn(channel.Name)
		t := auditTarget{whole: len(sinks) > 1}
		for _, sink := range sinks {
			s, ok := sink.Settings.(*kafkasink.Settings)
			if !ok || !s.Audit {
				t.whole = false
				continue
			}
			name, whole := s.Topic.Literal()
			if !whole {
				return nil, fmt.Errorf("the topic of sink %s is a template: name the topics with --topic", sink.Name)
			}
			topic := auditTopic{&s.Kafka, name}
			if !slices.ContainsFunc(t.topics, func(other auditTopic) bool {
				return other.name == name && slices.Equal(other.cluster.Brokers, s.Kafka.Brokers)
			}) {
				t.topics = append(t.topics, topic)
			}
		}
		if t.topics != nil && !slices.ContainsFunc(targets, func(other auditTarget) bool { return reflect.DeepEqual(other, t) }) {
			targets = append(targets, t)
		}
	}
	if targets == nil {
		return nil, errors.New("no kafka sink has audit: true")
	}
	return targets, nil
}

func (f *auditFlags) run(ctx context.Context, out io.Writer, targets []auditTarget) error {
	console := cli.NewConsole()
	var verdicts []string
	for i, t := range targets {
		o := audit.Options{Whole: t.whole}
		var names []string
		for _, topic := range t.topics {
			o.Topics, names = append(o.Topics, audit.Topic{Client: kafka.NewClient(topic.cluster), Name: topic.name}), append(names, topic.name)
		}
		if text := []byte(f.log); len(text) > 0 {
			o.Wanted = func(log []byte) bool { return bytes.Contains(log, text) }
		}
		name := strings.Join(names, " and ")
		o.Progress = auditProgress(console, name)
		report, err := audit.Run(ctx, o)
		if console.SetStatus(""); err != nil {
			return fmt.Errorf("audit %s: %w", name, err)
		}
		if i > 0 && !f.asJSON {
			fmt.Fprintln(out)
		}
		if err := f.show(out, names, report); err != nil {
			return err
		}
		if verdict := f.verdict(report); verdict != "" {
			verdicts = append(verdicts, name+" "+verdict)
		}
	}
	if verdicts != nil {
		return errors.New(strings.Join(verdicts, "; "))
	}
	return nil
}

// verdict says why an audit has failed, if it has. One that could check nothing must not pass.
func (f *auditFlags) verdict(r *audit.Report) string {
	switch {
	case r.Gaps() > 0:
		return "has " + counted(int64(r.Gaps()), "gap")
	case len(r.Streams) > 0 || r.Records == 0:
		return ""
	case r.Records > r.Unmarked+r.Unreadable:
		return fmt.Sprintf("has no log with %q in its name", f.log)
	case r.Unreadable > 0:
		return "has no header that can be read: " + r.WhyUnreadable
	}
	return "has no record with the audit's header: set audit: true on the sink that writes it"
}

// auditProgress keeps a line up to date on a terminal, and logs now and then.
func auditProgress(console *cli.Console, name string) func(done, all int64) {
	log, logged, shown := console.Logger(zerolog.InfoLevel), time.Now(), time.Time{}
	return func(done, all int64) {
		if time.Since(shown) < 100*time.Millisecond {
			return
		}
		shown = time.Now()
		text := fmt.Sprintf("auditing %s: %d%% of %d offsets", name, done*100/all, all)
		if console.SetStatus(text); time.Since(logged) > 10*time.Second {
			logged = shown
			log.Info().Msg(text)
		}
	}
}
