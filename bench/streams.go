package main

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
)

const (
	streamsName    = "streams"
	streamsVersion = "4.3.2"
)

// setUpStreams compiles the program beforehand, so that the compiler is not measured.
func setUpStreams(ctx context.Context, o *options) (launcher, error) {
	if _, err := exec.LookPath("javac"); err != nil {
		return nil, errors.New("install a JDK and Maven (Debian: apt install default-jdk-headless maven)")
	}
	jars, err := inCheckout(ctx, nil, "scripts/jars", "streams", "org.apache.kafka:kafka-streams:"+streamsVersion, "org.slf4j:slf4j-simple:1.7.36")
	if err != nil {
		return nil, err
	}
	classes := filepath.Join(o.dir, "classes")
	_, err = inCheckout(ctx, nil, "javac", "-Xlint:all,-path", "-Werror", "-cp", jars, "-d", classes, "-sourcepath", "bench", "bench/streams/Jobs.java")
	return func(j job) ([]string, error) {
		name := "filter"
		if j.Count {
			name = "count"
		}
		// Without a limit the heap, and so the peak, would depend on the machine's memory.
		return []string{
			"java", "-Xmx512m", "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classes + ":" + jars,
			"streams.Jobs", name, j.Brokers, j.Input, j.Topic, j.Codec, strconv.FormatInt(j.Lines, 10), j.Dir,
		}, nil
	}, err
}
