package agentcli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/certs"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/console"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/gate"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/status"
	kafkasink "github.com/millrace-io/millrace/sinks/kafka"
	kafkasource "github.com/millrace-io/millrace/sources/kafka"
)

const consoleTokenVariable = "MILLRACE_CONSOLE_TOKEN"

type consoleFlags struct {
	path, brokers, listen, reportTopic, tokenFile string
	tls                                           certs.Server

	// check makes this of brokers.
	address kafka.Address
}

func consoleCommand() *cobra.Command {
	var f consoleFlags
	cmd := &cobra.Command{
		Use:   "console {--brokers ADDR | -c FILE}",
		Short: "Serve a read-only web console for a Kafka cluster",
		Long: `Console shows any Kafka cluster's brokers, topics, messages and consumer groups, and the agents
and topologies that report to it. It changes nothing. Its JSON API is described at /api/openapi.json.

On any but a loopback address it needs a token, from --token-file or ` + consoleTokenVariable + `.
A browser gives that as the password, with any user name.`,
		Example: `  millrace console --brokers 127.0.0.1:9092
  millrace console -c agent.yaml
  millrace console -c agent.yaml --listen 0.0.0.0:9320 --token-file token --cert-file cert.pem --key-file key.pem`,
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error { return f.check() },
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			options, err := f.options(cli.NewConsole().Logger(zerolog.InfoLevel))
			if err != nil {
				return daemon.Misconfigured(err)
			}
			url, stop, err := console.Start(options)
			if err != nil {
				return fmt.Errorf("%w; --listen chooses another", err)
			}
			defer stop()
			if options.TLS == nil && !gate.Loopback(f.listen) {
				options.Log.Warn().Msg("the token and the messages cross the network in the clear: give --cert-file and --key-file")
			}
			options.Log.Info().Str("url", url).Msg("the console is listening")
			<-cmd.Context().Done()
			return nil
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.path, "config", "c", "", "take the cluster, with its TLS and SASL, from this configuration `FILE`")
	flags.StringVar(&f.brokers, "brokers", "", "the cluster's `ADDR`, as host:port, in place of a file")
	flags.StringVar(&f.listen, "listen", console.DefaultListen, "the `ADDR` to listen on")
	flags.StringVar(&f.reportTopic, "report-topic", "", "the `TOPIC` to which daemons report (default the file's, or "+status.DefaultTopic+")")
	flags.StringVar(&f.tokenFile, "token-file", "", "ask for the password or token in this `FILE`")
	flags.StringVar(&f.tls.CertFile, "cert-file", "", "serve HTTPS with the certificate in this PEM `FILE`")
	flags.StringVar(&f.tls.KeyFile, "key-file", "", "the PEM `FILE` of that certificate's private key")
	return cmd
}

func (f *consoleFlags) check() error {
	_, port, err := net.SplitHostPort(f.listen)
	_, badPort := strconv.ParseUint(port, 10, 16)
	switch {
	case (f.path == "") == (f.brokers == ""):
		return errors.New("give either --brokers ADDR or -c FILE")
	case err != nil || badPort != nil:
		return fmt.Errorf("--listen takes host:port, like %s, not %q", console.DefaultListen, f.listen)
	case !gate.Loopback(f.listen) && f.tokenFile == "" && os.Getenv(consoleTokenVariable) == "":
		return fmt.Errorf("the console shows every message, so on %s it needs a password or token: give --token-file, or set %s", f.listen, consoleTokenVariable)
	case (f.tls.CertFile == "") != (f.tls.KeyFile == ""):
		return errors.New("give both --cert-file and --key-file, which may name the same file")
	}
	if err := kafka.CheckTopic(f.reportTopic); err != nil && f.reportTopic != "" {
		return fmt.Errorf("--report-topic: %w", err)
	}
	if f.brokers != "" {
		return f.address.UnmarshalText([]byte(f.brokers))
	}
	return nil
}

func (f *consoleFlags) options(log zerolog.Logger) (o console.Options, err error) {
	o = console.Options{Kafka: &kafka.Settings{Brokers: []kafka.Address{f.address}}, Listen: f.listen, ReportTopic: f.reportTopic, Log: log}
	if f.path != "" {
		if err := f.takeCluster(&o); err != nil {
			return o, err
		}
	}
	if f.tokenFile != "" {
		o.Secret = func() (string, error) { return certs.ReadSecret("--token-file", f.tokenFile) }
		if _, err := o.Secret(); err != nil {
			return o, err
		}
	} else if token := os.Getenv(consoleTokenVariable); token != "" {
		o.Secret = func() (string, error) { return token, nil }
	}
	if f.tls.CertFile != "" {
		o.TLS, err = f.tls.Config(monitor.New(log).Part("console", "port"))
	}
	return o, err
}

// takeCluster takes the cluster to which a file's daemon reports, or else the first that it uses.
func (f *consoleFlags) takeCluster(o *console.Options) error {
	file, err := cli.Components().Load(f.path)
	if err != nil {
		return err
	}
	var reporting *config.Report
	if t := file.Topology; t != nil {
		o.Kafka, reporting = &t.Kafka, t.Reporting
	} else {
		o.Kafka, reporting = firstCluster(file.Agent), file.Agent.Reporting
	}
	if reporting != nil {
		o.Kafka, o.ReportTopic = &reporting.Kafka, cmp.Or(o.ReportTopic, reporting.Topic)
	}
	if o.Kafka == nil {
		return fmt.Errorf("%s uses no Kafka cluster: give --brokers in place of the file", f.path)
	}
	return nil
}

func firstCluster(a *config.Agent) *kafka.Settings {
	for _, sink := range a.Sinks {
		if s, ok := sink.Settings.(*kafkasink.Settings); ok {
			return &s.Kafka
		}
	}
	for _, source := range a.Sources {
		if s, ok := source.Settings.(*kafkasource.Settings); ok {
			return &s.Kafka
		}
	}
	return nil
}
