package main

import (
	"context"
	"errors"
	"os/exec"
	"strings"
)

func setUpKcat(context.Context, *options) (launcher, error) {
	kcat, err := exec.LookPath("kcat")
	if err != nil {
		return nil, errors.New("install kcat (Debian: apt install kcat)")
	}
	return func(j job) ([]string, error) {
		argv := []string{
			kcat, "-P", "-b", j.Brokers, "-t", j.Topic,
			"-X", "compression.codec=" + j.Codec,
			"-X", "acks=all",
			"-X", "enable.idempotence=true",
			"-X", "linger.ms=20",
		}
		if j.Keyed {
			argv = append(argv, "-K", " ")
		}
		if strings.Contains(j.File, "*") {
			// kcat takes the shell's place, so that it is the process that is measured.
			return append([]string{"bash", "-c", `IFS=; exec "$@" < <(cat -- $0)`, j.File}, argv...), nil
		}
		return append(argv, "-l", j.File), nil
	}, nil
}
