package main

import (
	"context"
	"errors"
	"os/exec"
)

const flumeVersion = "1.11.0"

const flumeConfig = `a.sources = access
a.channels = memory
a.sinks = out

a.sources.access.type = TAILDIR
a.sources.access.channels = memory
a.sources.access.filegroups = log
a.sources.access.filegroups.log = {{.File}}
a.sources.access.positionFile = {{.Dir}}/positions.json
a.sources.access.batchSize = 5000

a.channels.memory.type = memory
a.channels.memory.capacity = 100000
a.channels.memory.transactionCapacity = 5000

a.sinks.out.type = org.apache.flume.sink.kafka.KafkaSink
a.sinks.out.channel = memory
a.sinks.out.flumeBatchSize = 5000
a.sinks.out.kafka.bootstrap.servers = {{.Brokers}}
a.sinks.out.kafka.topic = {{.Topic}}
a.sinks.out.kafka.producer.compression.type = {{.Codec}}
a.sinks.out.kafka.producer.acks = all
a.sinks.out.kafka.producer.enable.idempotence = true
a.sinks.out.kafka.producer.batch.size = 262144
a.sinks.out.kafka.producer.linger.ms = 20
`

func setUpFlume(ctx context.Context, _ *options) (launcher, error) {
	java, err := exec.LookPath("java")
	if err != nil {
		return nil, errors.New("install Java and Maven (Debian: apt install default-jre-headless maven)")
	}
	classPath, err := inCheckout(ctx, nil, "scripts/jars", "flume",
		"org.apache.flume:flume-ng-node:"+flumeVersion,
		"org.apache.flume.flume-ng-sources:flume-taildir-source:"+flumeVersion,
		"org.apache.flume.flume-ng-sinks:flume-ng-kafka-sink:"+flumeVersion,
		"org.slf4j:slf4j-simple:1.7.36")
	return func(j job) ([]string, error) {
		config, err := j.configure("flume.properties", flumeConfig)
		// Without a limit the heap, and so the peak, would depend on the machine's memory.
		return []string{
			java, "-Xmx512m", "-cp", classPath,
			"org.apache.flume.node.Application", "--no-reload-conf", "-n", "a", "-f", config,
		}, err
	}, err
}
