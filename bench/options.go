package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// options is what all scenarios have in common.
type options struct {
	brokers    string
	millrace   string
	runner     string
	contenders []contender
	dir        string // holds everything that the benchmark writes
}

// parse adds the common flags to a scenario's own, and parses them all.
func (o *options) parse(flags *flag.FlagSet, args []string, about string, from []contender) error {
	flags.StringVar(&o.brokers, "brokers", "", "comma-separated `addresses` of a running cluster (default: start one with scripts/kafka)")
	only := strings.Join(namesOf(from), ",")
	if len(from) > 0 {
		flags.StringVar(&o.millrace, "millrace", "", "`path` of a millrace binary (default: build ./cmd/millrace)")
		flags.StringVar(&only, "only", only, "comma-separated `list` of the contenders to run")
	}

	flags.SetOutput(io.Discard)
	err := flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Printf("%s\n\nUsage: go run ./bench %s [flags]\n", about, flags.Name())
		flags.SetOutput(os.Stdout)
		flags.PrintDefaults()
		return err
	case err != nil:
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case len(from) > 0:
		o.contenders, err = choose(from, only)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errUsage, err)
	}
	return nil
}

// stage prepares the folder, the contenders and Kafka for a scenario, and clears up after it.
func (o *options) stage(ctx context.Context, scenario func(*cluster) error) (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("measuring a process's memory needs Linux")
	}
	if o.dir, err = os.MkdirTemp("", "millrace-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(o.dir)) }()
	if err := o.setUp(ctx); err != nil {
		return err
	}

	var kafka *cluster
	if o.brokers == "" {
		kafka, err = startCluster(ctx, filepath.Join(o.dir, "kafka"))
	} else {
		kafka, err = connect(o.brokers)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, kafka.close(ctx)) }()
	return scenario(kafka)
}

// setUp reports all the contenders that cannot run, not just the first.
func (o *options) setUp(ctx context.Context) error {
	var problems []error
	for i, c := range o.contenders {
		launch, err := c.setUp(ctx, o)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", c.name, err))
		}
		o.contenders[i].launch = launch
	}
	if len(problems) > 0 {
		return fmt.Errorf("cannot run these contenders (-only leaves some out):\n%w", errors.Join(problems...))
	}
	return nil
}
