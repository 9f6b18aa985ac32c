// Package e2e tests the real binaries, as their users run them.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	// The binaries are built by a child process, so without these `go test` would reuse a stale result.
	_ "github.com/millrace-io/millrace/internal/cli/agentcli"
	_ "github.com/millrace-io/millrace/topology"
)

// binaries is the folder with millrace and millrace-topology.
var binaries string

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) (err error) {
	// Most of these tests wait more than they work. A flag on the command line still wins.
	if err := flag.Set("test.parallel", "6"); err != nil {
		return err
	}
	if binaries, err = os.MkdirTemp("", "millrace-e2e-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(binaries) }()
	// These are the flags of scripts/package, so that the two share what is compiled.
	build := exec.Command("go", "build", "-trimpath", "-o", binaries, "../cmd/...")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the binaries: %w\n%s", err, output)
	}
	m.Run()
	return nil
}

// patience bounds every wait. It is far more than any needs, so that a busy machine fails no test.
const patience = 60 * time.Second

// eventually waits until a condition holds.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; !holds(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
