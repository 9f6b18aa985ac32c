package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
)

const storedLane = "table/_millrace/lanes/mhvaijtrn4o2yqjr-rows-191c89696995af2e"

// storedTable has published two rows, and has two more in its spool.
func storedTable(t *testing.T) *folder {
	f := storedCopy(newFolder(t), "table")
	storedLog(f, 496, 1798224552109173102)
	return f
}

func storedGlob(f *folder, pattern string) []string {
	paths, err := filepath.Glob(f.path(pattern))
	must(f.t, err)
	return paths
}

func storedRows(f *folder) (all []string) {
	type row struct {
		Time  time.Time `parquet:"time,optional,timestamp(microsecond)"`
		N     int64     `parquet:"n,optional"`
		Text  string    `parquet:"text,optional"`
		Ratio float64   `parquet:"ratio,optional"`
		OK    bool      `parquet:"ok,optional"`
		Tags  []string  `parquet:"tags,optional,list"`
		User  struct {
			ID int64 `parquet:"id,optional"`
		} `parquet:"user,optional"`
	}
	for _, path := range storedGlob(f, "table/*/*.parquet") {
		rows, err := parquet.ReadFile[row](path)
		must(f.t, err)
		for _, r := range rows {
			all = append(all, fmt.Sprintf("%s %s %d %s %v %t %v %d",
				filepath.Base(filepath.Dir(path)), r.Time.UTC().Format(time.RFC3339), r.N, r.Text, r.Ratio, r.OK, r.Tags, r.User.ID))
		}
	}
	slices.Sort(all)
	return all
}

func TestAStoredSpoolIsPublishedInItsStoredLane(t *testing.T) {
	t.Parallel()
	f := storedTable(t)
	f.agent("--once").run(0)
	wantLines(t, storedGlob(f, "table/_millrace/lanes/*"), f.path(storedLane))
	f.append("app.log", `{"at":"2020-01-01T12:00:05Z","n":5,"part":"a/b","text":"new","ratio":5.5,"ok":false,"tags":["z"],"user":{"id":-5}}`+"\n")
	f.agent("--once").run(0)
	wantLines(t, storedRows(f),
		"part=a%2Fb 2020-01-01T12:00:01Z 1 línea 1 1.5 true [x y1] -1",
		"part=a%2Fb 2020-01-01T12:00:02Z 2 línea 2 2.5 true [x y2] -2",
		"part=a%2Fb 2020-01-01T12:00:03Z 3 línea 3 3.5 true [x y3] -3",
		"part=a%2Fb 2020-01-01T12:00:04Z 4 línea 4 4.5 true [x y4] -4",
		"part=a%2Fb 2020-01-01T12:00:05Z 5 new 5.5 false [z] -5")
	wantLines(t, storedGlob(f, "table/_millrace/schema/*"), f.path("table/_millrace/schema/00000000000000000001.json"))
}

func TestAStoredCompressedFileIsCutAtItsLastSealAndContinued(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"out.log.gz", "out.log.zst"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := storedCopy(newFolder(t), "sealed")
			f.append(name, "a torn write")
			f.write("app.log", "line 4\n")
			f.write("agent.yaml", "sources: {app: {type: file, paths: app.log}}\nsinks: {out: {type: file, path: "+name+"}}\n")
			f.agent("--once").run(0)
			text, err := unpack(name, []byte(f.read(name)))
			must(t, err)
			wantLines(t, wholeLines(string(text)), "line 1", "line 2", "line 3", "line 4")
		})
	}
}
