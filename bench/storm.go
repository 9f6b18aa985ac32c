package main

import (
	"context"
	"slices"
	"strconv"
)

const (
	stormName    = "storm"
	stormVersion = "2.8.0"
)

func setUpStorm(ctx context.Context, o *options) (launcher, error) {
	java, err := o.compileJava(ctx, stormName, "Filter.java",
		"org.apache.storm:storm-server:"+stormVersion,
		"org.apache.storm:storm-kafka-client:"+stormVersion,
		"org.apache.kafka:kafka-clients:3.9.0")
	return func(j job) ([]string, error) {
		return slices.Concat(java, []string{
			"-Djava.io.tmpdir=" + j.Dir, "-Dstorm.home=" + j.Dir, "-Dstorm.log.dir=" + j.Dir,
			"storm.Filter", j.Brokers, j.Input, j.Topic, j.Codec, strconv.FormatInt(j.Lines, 10),
		}), nil
	}, err
}
