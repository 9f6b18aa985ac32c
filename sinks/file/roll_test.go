package file

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-io/millrace/event"
)

func TestFilesRollAtTheirSizeAndSortInOrder(t *testing.T) {
	for compression, most := range map[string]int64{"none": 1024, "gzip": 2048, "zstd": 2048} {
		r := newRig(t, "path: app.log, roll_size: 1KiB, compression: "+compression)
		r.write(1, 3000)
		r.write(3001, 3002)
		names := r.files("app*.log" + endings[compression])
		r.want("*", numbered(1, 3002))
		for i, name := range names {
			info, err := os.Stat(r.path(name))
			must(t, err)
			if info.Size() > most || info.Size() < 1000 && i < len(names)-1 {
				t.Errorf("%s has %d bytes", name, info.Size())
			}
		}
		if len(names) < 3 {
			t.Errorf("there are only %q", names)
		}
	}
}

func TestAnEventIsNeverSplitBetweenFiles(t *testing.T) {
	r := newRig(t, "path: log, roll_size: 1KiB")
	trace := strings.Repeat("at line\n", 300)
	var b event.Batch
	for _, body := range []string{"before", trace + "end", "after"} {
		b.Add([]byte(body), 0, 0)
	}
	must(t, r.deliver(&b))
	if names := r.files("*"); len(names) != 3 || r.read(names[2]) != trace+"end\n" {
		t.Errorf("there are %q", names)
	}
}

func TestAFileRollsAtLocalMidnightWithoutAFurtherLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // starts at 08:00 in Shanghai
		r := newRig(t, "path: '%{app}.log.gz', roll_every: 1d, timezone: Asia/Shanghai")
		must(t, r.deliver(batch(1, 1, "a")))
		time.Sleep(16*time.Hour - time.Second)
		must(t, r.deliver(batch(2, 2, "a")))
		r.want("a.log.gz", numbered(1, 2))
		time.Sleep(72 * time.Hour)
		if got, want := r.files("*"), []string{"a-20000101T155959.000Z.log.gz"}; !slices.Equal(got, want) {
			t.Errorf("there are %q, want %q", got, want)
		}
		r.want("*", numbered(1, 2))
	})
}

func TestAFileOfAnEarlierPeriodIsRolledAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const settings = "path: '%{app}', roll_every: 1h"
		r := newRig(t, settings)
		must(t, r.deliver(batch(1, 1, "a")))
		must(t, r.Close(t.Context()))
		time.Sleep(time.Hour)
		must(t, newRigIn(t, r.dir, settings).deliver(batch(2, 2, "a")))
		r.want("a-20000101T000000.000Z", numbered(1, 1))
		r.want("a", numbered(2, 2))
	})
}
