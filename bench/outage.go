package main

import (
	"context"
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"time"
)

const outageConfig = `data_dir: data
kafka:
  brokers: {{list .Brokers}}
sources:
  spool: {type: file, paths: spool/*.log, spool: {then: delete, settle: 0s}}
channels:
  buffer: {type: disk, max_size: 1TiB}
sinks:
  out: {type: kafka, channel: buffer, topic: {{.Topic}}}
`

const (
	gibibyte = 1 << 30
	// A part is one file of lines that do not compress, so that they take their size on disk.
	partLines    = 64 << 10
	outageLength = 1024
)

// outage is the scenario that the package comment describes under Outage.
func outage(ctx context.Context, args []string) error {
	var o options
	flags := flag.NewFlagSet("outage", flag.ContinueOnError)
	size := flags.Int("gib", 5, "GiB to pile up; $TMPDIR needs twice that, with the broker's copy")
	if err := o.parse(flags, args, "Pile lines up in a disk channel while Kafka is away, and watch the agent's memory.", followers[:1]); err != nil {
		return err
	}
	return o.stage(ctx, func(kafka *cluster) error {
		return kafka.withTopic(ctx, func(topic string) error {
			j := job{Dir: o.dir, Topic: topic}
			fmt.Print("| Disk channel, Kafka away | Resident MiB | Peak MiB |\n|---|--:|--:|\n")
			if err := pileUp(ctx, o.millrace, &j, *size); err != nil {
				return err
			}
			return drain(ctx, kafka, o.millrace, j)
		})
	})
}

func startOutageAgent(binary string, j job, flags ...string) (*process, error) {
	config, err := j.configure("agent.yaml", outageConfig)
	if err != nil {
		return nil, err
	}
	return startProcess(append([]string{binary, "agent", "-c", config}, flags...), filepath.Join(j.Dir, "output"))
}

// pileUp counts the lines that it writes in the job.
func pileUp(ctx context.Context, binary string, j *job, gibs int) (err error) {
	silent, err := net.Listen("tcp", "127.0.0.1:0") // a broker that never answers
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, silent.Close()) }()
	j.Brokers = silent.Addr().String()
	spool := filepath.Join(j.Dir, "spool")
	if err := os.Mkdir(spool, 0o700); err != nil {
		return err
	}
	p, err := startOutageAgent(binary, *j)
	if err != nil {
		return err
	}
	defer p.kill()

	part := randomLines()
	for gib := 1; gib <= gibs; gib++ {
		for sizeOf(filepath.Join(j.Dir, "data", "channels")) < int64(gib)*gibibyte {
			if err := handOver(ctx, spool, part); err != nil {
				return p.explain(err)
			}
			j.Lines += partLines
		}
		pid := p.cmd.Process.Pid
		fmt.Printf("| %d GiB waiting | %d | %d |\n", gib, residentMemory(pid)/mebibyte, peakMemory(pid)/mebibyte)
	}
	return p.stop()
}

func randomLines() []byte {
	random, raw := rand.NewChaCha8([32]byte{}), make([]byte, outageLength*3/4)
	var text []byte
	for range partLines {
		_, _ = random.Read(raw) // it cannot fail
		text = append(base64.StdEncoding.AppendEncode(text, raw), '\n')
	}
	return text
}

// handOver puts a file in the spool, and waits until the agent has it on its own disk and has deleted it.
func handOver(ctx context.Context, spool string, text []byte) error {
	draft, path := filepath.Join(spool, "draft"), filepath.Join(spool, "part.log")
	if err := errors.Join(os.WriteFile(draft, text, 0o600), os.Rename(draft, path)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err := sleep(ctx, 10*time.Millisecond); err != nil {
			return fmt.Errorf("wait for the agent to take %s: %w", path, err)
		}
	}
}

func sizeOf(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error { // what is not there has no size
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

func drain(ctx context.Context, kafka *cluster, binary string, j job) error {
	log.Printf("delivering %d lines", j.Lines)
	j.Brokers = kafka.brokers
	p, err := startOutageAgent(binary, j, "--once")
	if err != nil {
		return err
	}
	defer p.kill()
	cost, err := finish(ctx, kafka, contender{}, j, p)
	if err == nil {
		err = kafka.verify(ctx, j, false)
	}
	if err != nil {
		return p.explain(err)
	}
	fmt.Printf("| Restarted, and all delivered in %.0f s | | %d |\n", cost.wall.Seconds(), cost.peak/mebibyte)
	return nil
}
