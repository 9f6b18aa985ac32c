package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

func filesinkSize(f *folder) (size int64) {
	entries, _ := os.ReadDir(f.path("out")) // it may not be there yet
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

func TestFileSinkIsReadByZcatAndZstdAfterKills(t *testing.T) {
	t.Parallel()
	for name, reader := range map[string][]string{"app.log.gz": {"zcat"}, "app.log.zst": {"zstd", "-dc"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program, f := kafkatest.Program(t, reader[0]), newFolder(t)
			f.write("agent.yaml", `
sources:
  app: {type: file, paths: app.log}
sinks:
  out: {type: file, path: out/`+name+`, roll_size: 16KiB}
`)
			const round = 100_000
			last := 0
			for range 3 {
				f.append("app.log", numbered(last+1, last+round))
				last += round
				before := filesinkSize(f)
				agent := f.agent().start()
				agent.await("a write", func() bool { return filesinkSize(f) > before+1000 })
				agent.kill()
			}
			f.agent("--once").run(0)

			// A kill seldom comes in the middle of a write, so the start of one is added.
			live := f.read("out/" + name)
			f.append("out/"+name, live[:60])
			f.append("app.log", numbered(last+1, last+10))
			wantText(t, f.agent("--once").run(0).stderr.String(), "unfinished write")

			files, err := filepath.Glob(f.path("out/*"))
			must(t, err)
			var complaints strings.Builder
			cmd := exec.Command(program, append(reader[1:], files...)...)
			cmd.Stderr = &complaints
			text, err := cmd.Output()
			if err != nil || complaints.Len() > 0 || len(files) < 2 {
				t.Fatalf("%s: %v\n%s", cmd, err, &complaints)
			}
			wantAtLeastOnce(t, wholeLines(string(text)), 1, last+10)
		})
	}
}

func TestFileSinkLosesNothingWhileItsFileIsRenamed(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("agent.yaml", `
sources:
  app: {type: file, paths: app.log}
sinks:
  out: {type: file, path: out/app.log, batch: {max_events: 500}}
`)
	agent := f.agent().start()
	const round, rounds = 20_000, 8
	for i := range rounds {
		f.append("app.log", numbered(i*round+1, (i+1)*round))
		agent.await("a file to rename", func() bool {
			return os.Rename(f.path("out/app.log"), f.path("out/"+string(rune('0'+i)))) == nil
		})
	}
	agent.terminate()
	f.agent("--once").run(0)
	var text string
	entries, err := os.ReadDir(f.path("out"))
	must(t, err)
	for _, entry := range entries {
		text += f.read("out/" + entry.Name())
	}
	wantExactly(t, wholeLines(text), 1, rounds*round)
}
