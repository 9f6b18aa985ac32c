// Package e2e tests the real binaries, as their users run them.
package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	// The binaries are built by a child process, so without these `go test` would reuse a stale result.
	_ "github.com/millrace-io/millrace/internal/cli/agentcli"
	_ "github.com/millrace-io/millrace/topology"
)

// binaries is the folder with millrace and millrace-topology.
var binaries string

var raceInBinaries = flag.Bool("binaries.race", false, "build the binaries with the race detector, and fail on its reports")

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
	flag.Parse()
	if binaries, err = os.MkdirTemp("", "millrace-e2e-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(binaries) }()
	// These are the flags of scripts/package, so that the two share what is compiled.
	build := exec.Command("go", "build", "-trimpath", "-o", binaries, "../cmd/...")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	reports := filepath.Join(binaries, "race")
	if *raceInBinaries {
		build = exec.Command("go", "build", "-race", "-o", binaries, "../cmd/...")
		build.Env = append(os.Environ(), "CGO_ENABLED=1")
		// Into files, because many of the processes are killed, and nobody sees their exit status.
		if err := os.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+reports); err != nil {
			return err
		}
	}
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the binaries: %w\n%s", err, output)
	}
	m.Run()
	return racesIn(reports + ".*")
}

func racesIn(pattern string) error {
	paths, problems := filepath.Glob(pattern)
	for _, path := range paths {
		report, err := os.ReadFile(path)
		problems = errors.Join(problems, err, errors.New(string(report)))
	}
	return problems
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
