// Bench measures what it costs to ship logs to Apache Kafka, and to process them
// there, with Millrace and with its peers. It runs on Linux, from inside the checkout:
//
//	go run ./bench [ship] [flags]
//	go run ./bench all [flags]
//	go run ./bench idle [flags]
//	go run ./bench latency [flags]
//	go run ./bench outage [flags]
//	go run ./bench plugin [flags]
//	go run ./bench shapes [flags]
//	go run ./bench sockets [flags]
//	go run ./bench table [flags]
//	go run ./bench topology [flags]
//	go run ./bench workers [flags]
//
// # All
//
// On one Kafka, all runs the scenarios that have a target, with the contenders
// that the targets name and their floors: ship, shapes, latency, idle with one
// file, and topology. After their tables comes one of each target, its figure
// and whether it is met, judged unrounded and with no allowance for noise. A
// scenario that fails leaves its targets unmeasured, and the exit status is then
// 1; a missed target does not change it.
//
// # Shipping
//
// Every contender ships the same generated access log, from the page cache, to
// a fresh topic of four partitions on the same cluster, with the same codec,
// acknowledgements from all replicas and an idempotent producer. A run counts
// only if the topic then holds exactly one record for each line. The contenders
// take turns, each round starting with the next one, so that a cold broker or a
// busy moment does not fall on one of them; the table shows medians.
//
// CPU time is user plus system time of the whole client process, from start-up
// to exit; the broker's is not counted. Lines per second run from the start of
// the process to its exit or, for a daemon that has to be stopped, to the moment
// that Kafka holds the last line. The broker shares the machine unless -brokers
// names another, so that figure depends on it far more than the CPU time does.
// Peak memory is the process's largest resident set.
//
// The floor reads the file and compresses it with snappy, whatever the codec,
// and does nothing else. -baseline adds another Millrace binary, so that a change
// is compared with what came before it under the same conditions. millrace-json
// parses every field of every line and sends them as JSON, while its peers send
// the lines as they are; the first records of each partition are checked for that.
//
// # Shapes
//
// As under Shipping, with the floor, Millrace without headers, and kcat. Each row
// changes one thing. Lines of 100 and of 2,000 bytes are the access log's, cut or
// joined. kcat gets a thousand files through cat, whose CPU time is not counted.
// The key is the client's address: kcat cuts it off the line, while Millrace
// parses it out and sends the line whole. kcat sits out ten times the input.
//
// # Idle files
//
// A daemon with default settings ships files of ten lines, last written an hour
// ago. Once Kafka has every line and the daemon has settled, its CPU time is
// taken over a window in which nothing is written, and its resident memory at
// the end of that. A run counts only if a line that is then appended arrives
// too. Peak memory includes the shipping. The kernel's own memory, for watches
// and open files, is not counted. Anonymous memory (RssAnon) is the part of the
// resident that the kernel cannot drop and read again, as it can the binary's pages.
// The last row has one file, and -files 1 runs that alone.
//
// # Latency
//
// A writer appends lines at a steady rate, with one write for each. A line
// carries its number and the time just before its write. A consumer in the same
// process, and so with the same clock, has a fetch waiting at the broker. Latency
// runs from the write to the consumer, for every line written after the warm-up.
// A run counts only if each line arrives exactly once and the writer kept its rate.
//
// # Outage
//
// With a broker that never answers, the agent takes lines that do not compress
// into a disk channel, and its memory is noted at each GiB on disk. Then it is
// started again with the real broker. A run counts only if every line arrives.
//
// # Sockets
//
// The access log's lines go over TCP on the loopback interface to a daemon that
// sends them on to Kafka unchanged: as plain lines, and with an RFC 3164 header,
// which the daemon parses. One sender writes to all connections in turn, as fast
// as they take it. A few connections get large writes, and thousands get small
// ones. Kafka, the counting, the turns and the measures are as under Shipping.
//
// # Topology
//
// The agent spreads the access log over a topic of four partitions, once. Each
// contender then reads all of it under a new group, parses every field, and
// exits. One job writes the lines with a status of 500 or more to a fresh topic,
// at least once. The other counts the lines by status and minute, exactly once.
// A run counts only if the committed output has the right number for each status
// and minute. Kafka, the turns and the measures are as under Shipping.
//
// The floor fetches the input and decompresses it, and does nothing else.
//
// Storm does the first job only, with Kafka Streams' parser, in a LocalCluster
// with one worker. Its time includes the start of that cluster, but not its end.
// Now and then it stalls before its last lines, and that run is made once more.
// -storm-lines gives it a shorter log, which counts against it; the output says so.
//
// # Workers
//
// One partition holds numbered events, with keys drawn at random. A topology in
// the benchmark's own process passes them through a bolt that waits for each,
// first with one worker and then with many. Time runs from the bolt's first event
// to the sink's last. A run counts only if the sink gets every event once, and
// those of each key in order.
//
// # Plugins
//
// As under Shipping, with the kafka sink and the file sink: each built in, and each
// from the same source code as a plugin. CPU time includes the plugin's; peak memory
// is that of the larger process. The file sink's run counts only if its file has
// as many bytes as the log.
//
// # Tables
//
// As under Topology, a runner with default settings parses every field, and lands all of them in
// Parquet files in a folder: by status, and in 500 folders that every batch has rows for. Beside
// them is the same topology with a filter that keeps nothing. A run counts only if the files
// have as many rows as there are lines.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

// errUsage ends the program with status 2.
var errUsage = errors.New("wrong usage")

func main() {
	serveIfPlugin()
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	if err := run(os.Args[1:]); err != nil && !errors.Is(err, flag.ErrHelp) {
		log.Print(err)
		if errors.Is(err, errUsage) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

// printed drops a scenario's results, which it has printed itself.
func printed[T any](_ T, err error) error { return err }

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	command := "ship"
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		command, args = args[0], args[1:]
	}
	switch command {
	case "ship":
		return printed(ship(ctx, args))
	case "all":
		return all(ctx, args)
	case "idle":
		return printed(idle(ctx, args))
	case "latency":
		return printed(latency(ctx, args))
	case "outage":
		return outage(ctx, args)
	case "plugin":
		return plugin(ctx, args)
	case "shapes":
		return printed(shapes(ctx, args))
	case "sockets":
		return sockets(ctx, args)
	case "table":
		return tables(ctx, args)
	case "topology":
		return printed(topologies(ctx, args))
	case "workers":
		return workers(ctx, args)
	case "floor":
		return floor(args)
	case fetchFloorCommand:
		return fetchFloor(ctx, args)
	default:
		return fmt.Errorf("%w: unknown command %q: try ship (the default), all, idle, latency, outage, plugin, shapes, sockets, table, topology, workers or floor", errUsage, command)
	}
}
