// Package demo runs the embedded broker, an agent, a topology and the console in one process.
package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-io/millrace/internal/agent"
	"github.com/millrace-io/millrace/internal/broker"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/console"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/runner"
	"github.com/millrace-io/millrace/internal/status"
)

// shownOnce is how many results a run with --once prints.
const shownOnce = 24

type demo struct {
	sample   *sampleLog // nil with the user's files
	agent    *config.Agent
	topology *config.Topology
	terminal *cli.Console
	options  daemon.Options

	shipped, processed agent.Totals
}

// Run runs the demo on some files or, with none, on a sample log.
func Run(ctx context.Context, files []string, once bool) (err error) {
	dir, err := os.MkdirTemp("", "millrace-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	// Behind `| head`, SIGPIPE would end the process and leave the folder behind.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGPIPE)
	defer stop()

	d := &demo{terminal: cli.NewConsole()}
	format := accessLog
	if len(files) == 0 {
		files = []string{filepath.Join(dir, "access.log")}
		if d.sample, err = newSampleLog(files[0], once); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, d.sample.file.Close()) }()
	} else if files, format, err = survey(files); err != nil {
		return daemon.Misconfigured(err)
	}

	cluster, err := broker.Start("127.0.0.1:0", "")
	if err != nil {
		return err
	}
	defer cluster.Close()
	topics := topicsFor(files)
	for _, topic := range topics {
		if err := cluster.CreateTopic(topic, 1, nil); err != nil {
			return err
		}
	}
	plan, shows := planFor(format, once)
	addr := cluster.ListenAddrs()[0]
	if d.agent, err = agentConfig(dir, addr, files, topics); err != nil {
		return err
	}
	if d.topology, err = topologyConfig(addr, topics, plan); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s\n  → agent → the embedded Kafka broker at %s\n  → topology: %s\n\n", strings.Join(files, ", "), addr, shows)

	d.options = daemon.Options{Once: once, Timeout: time.Minute, Log: d.terminal.Logger(zerolog.WarnLevel), Stdout: bestEffort{d.terminal.Stdout()}}
	if once {
		err = d.runOnce(ctx)
	} else {
		err = d.runLive(ctx, format)
	}
	if err == nil {
		fmt.Printf("\n%d lines read, %d shipped, %d processed; %d results\n", d.shipped.Read, d.shipped.Delivered, d.processed.Read, d.processed.Delivered)
	}
	return err
}

func (d *demo) runOnce(ctx context.Context) (err error) {
	if d.sample != nil {
		if err := d.sample.write(minutesOnce); err != nil {
			return err
		}
	}
	started := time.Now()
	d.options.Progress = func(t agent.Totals) { d.terminal.SetStatus(cli.Progress(t, time.Since(started))) }
	defer d.terminal.SetStatus("")
	if d.shipped, err = agent.Run(ctx, d.agent, d.options); err != nil {
		return err
	}
	started = time.Now()
	d.options.Stdout = &head{to: d.options.Stdout, left: shownOnce}
	d.processed, err = runner.Run(ctx, d.topology, d.options, nil)
	return err
}

func (d *demo) runLive(ctx context.Context, f format) error {
	url, closeConsole, err := d.openConsole()
	if err != nil {
		return err
	}
	defer closeConsole()
	group, ctx := errgroup.WithContext(ctx)
	pace := "New results appear as lines are written."
	if d.sample != nil {
		pace = fmt.Sprintf("The sample log gains a minute every %s.", livePace)
		group.Go(func() error { return d.sample.keepWriting(ctx) })
	} else if f == accessLog {
		pace = "A minute's rows appear when it is over."
	}
	fmt.Fprintf(os.Stderr, "The console is at %s\n%s Ctrl-C ends the demo.\n\n", url, pace)
	group.Go(func() (err error) {
		d.shipped, err = agent.Run(ctx, d.agent, d.options)
		return err
	})
	group.Go(func() (err error) {
		d.processed, err = runner.Run(ctx, d.topology, d.options, nil)
		return err
	})
	return group.Wait()
}

// openConsole has the agent and the topology report. It takes any port if the usual one is in use.
func (d *demo) openConsole() (url string, stop func(), err error) {
	report := &config.Report{Kafka: d.topology.Kafka, Topic: status.DefaultTopic, Interval: livePace}
	d.agent.Reporting, d.topology.Reporting = report, report
	options := console.Options{Kafka: &report.Kafka, Interval: livePace, Log: d.options.Log}
	if url, stop, err = console.Start(options); errors.Is(err, syscall.EADDRINUSE) {
		options.Listen = "127.0.0.1:0"
		return console.Start(options)
	}
	return url, stop, err
}

// bestEffort hides errors, so that a sink does not retry for a reader who has gone.
type bestEffort struct{ to io.Writer }

func (b bestEffort) Write(p []byte) (int, error) {
	_, _ = b.to.Write(p)
	return len(p), nil
}

// head passes on the first lines that are written to it, and an ellipsis for the rest.
type head struct {
	to   io.Writer
	left int
}

func (h *head) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if h.left < 0 {
			break
		}
		if h.left--; h.left < 0 {
			line = []byte("…\n")
		}
		if _, err := h.to.Write(line); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
