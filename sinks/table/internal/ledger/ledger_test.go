package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/internal/s3test"
	"github.com/millrace-io/millrace/sinks/table/internal/store"
)

var laneName = []string{"clicks", "out.parquet", "../logs", "3"}

type troubles struct{ begun, ended int }

func (r *troubles) Trouble(string, error) { r.begun++ }

func (r *troubles) Recovered(string) { r.ended++ }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inFolder(t *testing.T) *Ledger { return &Ledger{Store: store.Folder(t.TempDir())} }

func open(t *testing.T, l *Ledger, start Position) *Lane {
	t.Helper()
	n, err := l.Open(t.Context(), laneName, start)
	check(t, err)
	t.Cleanup(n.Close)
	return n
}

func stage(t *testing.T, n *Lane, folder string) *File {
	t.Helper()
	f, err := n.Stage(t.Context(), folder, ".parquet")
	check(t, err)
	_, err = f.Write([]byte("rows"))
	check(t, err)
	return f
}

// wantFiles checks the files and folders whose names end so.
func wantFiles(t *testing.T, l *Ledger, suffix string, want ...string) {
	t.Helper()
	var got []string
	check(t, fs.WalkDir(os.DirFS(l.Store.Location("")), ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, suffix) {
			got = append(got, name)
		}
		return err
	}))
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestReadersSeeFilesOnlyOnceTheyAreCommitted(t *testing.T) {
	l := inFolder(t)
	n := open(t, l, Position{})
	top, deep := stage(t, n, ""), stage(t, n, "_a=1/b=中")
	check(t, top.Finish(t.Context()))
	wantFiles(t, l, ".parquet")
	check(t, n.Commit(t.Context(), 5))
	stage(t, n, "a=3")
	n.Close()
	wantFiles(t, l, ".parquet", top.Name(), deep.Name())
	wantFiles(t, l, ".staged")
	if folders, err := l.Folders(t.Context()); !slices.Equal(folders, []string{"_a=1/b=中"}) {
		t.Fatal(folders, err)
	}
}

func TestAFormerOwnerIsFencedHoweverFarBehind(t *testing.T) {
	for commits := range int64(2 * keptRecords) {
		l := inFolder(t)
		former := open(t, l, Position{})
		n := open(t, l, Position{})
		for i := range commits {
			check(t, n.Commit(t.Context(), i+1))
		}
		stage(t, former, "a=1")
		if err := former.Commit(t.Context(), 100); !errors.Is(err, ErrFenced) {
			t.Fatalf("after %d commits: %v", commits, err)
		}
		wantFiles(t, l, ".parquet")
		wantFiles(t, l, ".staged")
		check(t, n.Commit(t.Context(), 50))
	}
}

func TestRowsWhoseStagedFileWasRemovedAreNotCommitted(t *testing.T) {
	l := inFolder(t)
	n := open(t, l, Position{})
	stage(t, n, "a=1")
	check(t, l.Store.Delete(t.Context(), stage(t, n, "a=2").move.Staged))
	if err := n.Commit(t.Context(), 2); err == nil || errors.Is(err, ErrFenced) {
		t.Fatal(err)
	}
	if at := open(t, l, Position{}).Position(); at.Next != 0 {
		t.Fatal(at)
	}
	wantFiles(t, l, ".parquet")
}

func TestANewOwnerFinishesACommitInARealBucket(t *testing.T) {
	t.Parallel()
	server := s3test.Start(t)
	bucket, err := store.Open(&store.Settings{S3: &store.S3{
		URL: "s3://" + s3test.Bucket + "/logs", Endpoint: server.Endpoint, Region: s3test.Region,
		AccessKey: s3test.AccessKey, SecretKey: s3test.SecretKey,
	}}, t.TempDir())
	check(t, err)
	defer bucket.Close()
	former := open(t, &Ledger{Store: unpublishing{bucket}}, Position{})
	var want []string
	for i := range 40 {
		want = append(want, stage(t, former, fmt.Sprintf("a=%02d", i)).Name())
	}
	if err := former.Commit(t.Context(), 40); !errors.Is(err, errOutage) {
		t.Fatal(err)
	}
	l := &Ledger{Store: bucket}
	frozen := open(t, l, Position{})
	check(t, stage(t, frozen, "a=00").Finish(t.Context()))
	n := open(t, l, Position{})
	for range keptRecords {
		want = append(want, stage(t, n, "b=1").Name())
		check(t, n.Commit(t.Context(), n.Position().Next+1))
	}
	if err := frozen.Commit(t.Context(), 41); !errors.Is(err, ErrFenced) || n.Position().Next != 40+keptRecords {
		t.Fatal(err, n.Position())
	}
	copied := &Ledger{Store: store.Folder(server.Download(t, "logs"))}
	wantFiles(t, copied, ".parquet", want...)
	wantFiles(t, copied, ".staged")
	if folders, err := l.Folders(t.Context()); len(folders) != 41 {
		t.Fatal(folders, err)
	}
}

type unpublishing struct{ store.Store }

func (unpublishing) Publish(context.Context, []store.Move) error { return errOutage }

func TestThePositionFollowsTheTopicsID(t *testing.T) {
	l := inFolder(t)
	for _, step := range []struct{ start, want Position }{
		{Position{"", 7}, Position{"", 7}},
		{Position{"old", 0}, Position{"old", 7}},
		{Position{"", 0}, Position{"old", 7}},
		{Position{"new", 2}, Position{"new", 2}},
		{Position{"old", 0}, Position{"old", 7}},
		{Position{"new", 0}, Position{"new", 2}},
	} {
		if got := open(t, l, step.start).Position(); got != step.want {
			t.Fatalf("from %v: got %v, want %v", step.start, got, step.want)
		}
	}
}

func TestHooksHearOfEachNewThingOnceIfNothingFails(t *testing.T) {
	l := inFolder(t)
	var heard []string
	l.OnFile = func(_ context.Context, name string) error {
		heard = append(heard, name)
		_, err := os.Stat(l.Store.Location(name))
		return err
	}
	l.OnFolder = l.OnFile
	want := []string{"a=1"}
	for i := range int64(2) {
		n := open(t, l, Position{})
		want = append(want, stage(t, n, "a=1").Name(), stage(t, n, "a=1").Name())
		check(t, n.Commit(t.Context(), i))
	}
	if !slices.Equal(heard, want) {
		t.Fatalf("got %q, want %q", heard, want)
	}
}

func TestAFailingHookIsReportedUntilItsFileIsDeleted(t *testing.T) {
	l, report := inFolder(t), &troubles{}
	l.Report, l.pause = report, context.Context.Err
	l.OnFile = func(ctx context.Context, name string) error {
		if report.begun == 2 {
			check(t, l.Store.Delete(ctx, name))
		}
		return errOutage
	}
	n := open(t, l, Position{})
	stage(t, n, "a=1")
	check(t, n.Commit(t.Context(), 1))
	if wantFiles(t, l, ".parquet"); *report != (troubles{3, 1}) {
		t.Fatal(report)
	}
}

func TestATemporaryLaneIsSweptOnlyOnceItIsAbandoned(t *testing.T) {
	l := inFolder(t)
	n, err := l.OpenTemporary(t.Context())
	check(t, err)
	check(t, l.Sweep(t.Context(), time.Now().Add(abandoned-time.Hour)))
	kept := stage(t, n, "")
	check(t, n.Commit(t.Context(), 0))
	stage(t, n, "")
	check(t, l.Sweep(t.Context(), time.Now().Add(abandoned+time.Hour)))
	wantFiles(t, l, filepath.Base(n.dir))
	if err := n.Commit(t.Context(), 0); !errors.Is(err, ErrFenced) {
		t.Fatal(err)
	}
	wantFiles(t, l, ".parquet", kept.Name())
}

func TestAFolderThatCouldNotBePublishedIsRefusedAtOnce(t *testing.T) {
	n := open(t, inFolder(t), Position{})
	level := "a=" + strings.Repeat("x", maxLevel-2)
	for _, folder := range []string{level + "x", level + "/" + level + "/" + level, "../a=1", "/a=1", "a=\x00", "a=\xff", "_millrace/a=1"} {
		if _, err := n.Stage(t.Context(), folder, ".parquet"); err == nil {
			t.Errorf("%q is taken", folder)
		}
	}
	stage(t, n, level)
	check(t, n.Commit(t.Context(), 1))
}

func TestARecordThatCannotBeReadStopsTheLane(t *testing.T) {
	for content, want := range map[string]string{
		`{"version":2,"next":"x"}`: "upgrade",
		`{"version":1,"ne`:         "damaged",
		`{}`:                       "no version",
		`{"version":1,"files":[{"staged":"_millrace/a","final":"../b"}]}`: "outside the table",
	} {
		l := inFolder(t)
		l.Report = &troubles{}
		file := l.Store.Location(open(t, l, Position{}).records.name(1))
		check(t, os.WriteFile(file, []byte(content), 0o600))
		if _, err := l.Open(t.Context(), laneName, Position{}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), file) {
			t.Errorf("%s: %v", content, err)
		}
	}
}

func FuzzRecord(f *testing.F) {
	f.Add([]byte(`{"version":1,"owner":"o","from":1,"topic_id":"t","next":2,"files":[{"staged":"_millrace/a","final":"k=1/b"}],"folders":["k=1"]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := decodeRecord(data)
		if err != nil {
			return
		}
		data, err = json.Marshal(r)
		check(t, err)
		again, err := decodeRecord(data)
		if err != nil || again.Position != r.Position || len(r.Files) > 0 && !reflect.DeepEqual(again.Files, r.Files) {
			t.Fatalf("%+v became %+v (%v)", r, again, err)
		}
	})
}
