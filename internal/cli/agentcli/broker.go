package agentcli

import (
	"fmt"
	"net"
	"strconv"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/broker"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/daemon"
)

func brokerCommand() *cobra.Command {
	var listen, dir string
	cmd := &cobra.Command{
		Use:   "broker",
		Short: "Run the embedded Kafka broker, for development",
		Long: fmt.Sprintf(`Broker speaks Kafka's protocol well enough for Millrace, kcat and most clients. It creates
topics on first use, with %d partitions. It has no authentication and no replicas, so it is
not for data that matters.`, broker.Partitions),
		Example: "  millrace broker --listen 127.0.0.1:9092",
		Args:    cobra.NoArgs,
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			host, port, err := net.SplitHostPort(listen)
			if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil {
				return daemon.Misconfigured(fmt.Errorf("--listen takes host:port, like 127.0.0.1:9092, not %q", listen))
			}
			if host == "" {
				host = "127.0.0.1"
			}
			cluster, err := broker.Start(net.JoinHostPort(host, port), dir)
			if err != nil {
				return err
			}
			defer cluster.Close()
			log := cli.NewConsole().Logger(zerolog.InfoLevel)
			log.Info().Str("address", cluster.ListenAddrs()[0]).Msg("the broker is listening")
			<-cmd.Context().Done()
			return nil
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:9092", "the `ADDR` to listen on, which clients are also told to use")
	cmd.Flags().StringVar(&dir, "data-dir", "", "keep the topics in this `FOLDER`, not only in memory")
	return cmd
}
