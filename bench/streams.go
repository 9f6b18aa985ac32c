package main

import (
	"context"
	"slices"
	"strconv"
)

const (
	streamsName    = "streams"
	streamsVersion = "4.3.2"
)

func setUpStreams(ctx context.Context, o *options) (launcher, error) {
	java, err := o.compileJava(ctx, streamsName, "Jobs.java", "org.apache.kafka:kafka-streams:"+streamsVersion)
	return func(j job) ([]string, error) {
		name := "filter"
		if j.Count {
			name = "count"
		}
		return slices.Concat(java, []string{
			"streams.Jobs", name, j.Brokers, j.Input, j.Topic, j.Codec, strconv.FormatInt(j.Lines, 10), j.Dir,
		}), nil
	}, err
}
