package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// inCheckout runs a command at the root of the module, with more environment
// variables, and returns what it printed.
func inCheckout(ctx context.Context, env []string, name string, args ...string) (string, error) {
	gomod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the checkout: %w", err)
	}
	if gomod = bytes.TrimSpace(gomod); filepath.Base(string(gomod)) != "go.mod" {
		return "", errors.New("run the benchmark from inside Millrace's checkout")
	}

	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = filepath.Dir(string(gomod))
	cmd.Env = append(cmd.Environ(), env...)
	cmd.Stderr = os.Stderr
	// SIGTERM lets a script clean up after itself.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", name, args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

// build compiles one of the commands in cmd into dir, as a release is compiled.
func build(ctx context.Context, command, dir string) (string, error) {
	log.Printf("building %s", command)
	binary := filepath.Join(dir, command)
	_, err := inCheckout(ctx, []string{"CGO_ENABLED=0"}, "go", "build", "-o", binary, "./cmd/"+command)
	return binary, err
}
