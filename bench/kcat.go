package main

import (
	"context"
	"errors"
	"os/exec"
)

func setUpKcat(context.Context, *options) (launcher, error) {
	kcat, err := exec.LookPath("kcat")
	if err != nil {
		return nil, errors.New("install kcat (Debian: apt install kcat)")
	}
	return func(j job) ([]string, error) {
		return []string{
			kcat, "-P", "-b", j.Brokers, "-t", j.Topic,
			"-X", "compression.codec=" + j.Codec,
			"-X", "acks=all",
			"-X", "enable.idempotence=true",
			"-X", "linger.ms=20",
			"-l", j.File,
		}, nil
	}, nil
}
