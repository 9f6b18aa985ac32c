package agentcli

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/agent"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/positions"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder is an agent whose one line becomes a dead letter.
type folder struct{ config, log, data string }

func newFolder(t *testing.T) folder {
	dir := t.TempDir()
	f := folder{filepath.Join(dir, "agent.yaml"), filepath.Join(dir, "app.log"), filepath.Join(dir, "data")}
	must(t, os.WriteFile(f.log, []byte("no JSON\n"), 0o600))
	must(t, os.WriteFile(f.config, []byte(`
data_dir: data
sources:
  app: {type: file, paths: app.log, processors: [{type: parse, format: json, on_error: dead-letter}]}
sinks:
  out: {type: stdout}
`), 0o600))
	return f
}

func shippedFolder(t *testing.T) folder {
	f := newFolder(t)
	file, err := cli.Components().LoadAgent(f.config)
	must(t, err)
	_, err = agent.Run(t.Context(), file.Agent, agent.Options{Once: true})
	must(t, err)
	return f
}

func (f folder) run(cmd *cobra.Command, args ...string) error {
	cmd.SetArgs(append(args, "-c", f.config))
	cmd.SetOut(io.Discard)
	cmd.SetErr(io.Discard)
	return cmd.Execute()
}

func giveAway(t *testing.T, path string) {
	if err := os.Chown(path, os.Geteuid()+1, -1); err != nil {
		t.Skipf("only root can give a file to another user: %v", err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

func TestTheResetOfAFileIsNotUndoneByACommitInDoubt(t *testing.T) {
	f, notes := shippedFolder(t), positions.OfSink("out")
	store, err := positions.Open(f.data)
	must(t, err)
	before := store.All().Saved("app")
	store.SetCheckpoints(notes, 1, positions.NewPrepared(2, map[string][]event.Position{"app": before}))
	must(t, store.Close())

	must(t, f.run(resetCommand(), f.log))
	stored, _, err := positions.Read(f.data)
	must(t, err)
	_, prepared := stored.Checkpoints(notes)
	if saved, doubted := len(stored.Saved("app")), len(prepared.Reached.Saved("app")); saved != len(before)-1 || doubted != saved {
		t.Errorf("of %d positions, %d are left, and %d in the checkpoint", len(before), saved, doubted)
	}
}

func TestResetLeavesTheAgentNoFileOfAnotherUser(t *testing.T) {
	t.Run("before the first run", func(t *testing.T) {
		f := newFolder(t)
		wantError(t, f.run(resetCommand(), f.log), "no position")
		if _, err := os.Stat(f.data); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the data folder was made: %v", err)
		}
	})
	t.Run("after it", func(t *testing.T) {
		f := shippedFolder(t)
		giveAway(t, filepath.Join(f.data, "positions"))
		wantError(t, f.run(resetCommand(), f.log), "run this as that user")
	})
}
