package file

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
)

func TestOriginsAreTheSameOnAReplayAndUnique(t *testing.T) {
	r := newRig(t, "app.log")
	r.late = true
	r.write("app.log", 3)
	r.restart()
	r.copy("app.log", "app.log.1")
	r.truncate("app.log")
	r.write("app.log", 3)
	r.catchUp()
	first := r.crash()
	r.restart()
	r.confirm(math.MaxInt)
	r.expectAll()
	if !slices.Equal(first, r.delivered) || first[0].Stream == first[3].Stream {
		t.Errorf("got %v, and on the replay %v", first, r.delivered)
	}
}

func TestAPositionIsKeptForAWhileAndThenForgotten(t *testing.T) {
	r := started(t, "logs/app.log", "logs/app.log", 3)
	r.rename("logs", "unmounted")
	r.restart()
	r.rename("unmounted", "logs")
	r.write("logs/app.log", 3)
	r.restart()
	r.expectAll()

	r.remove("logs/app.log")
	r.restart()
	for _, g := range r.source.byID {
		g.Gone -= int64(forgetAfter + time.Second)
	}
	if r.catchUp(); len(r.positions) != 1 || len(r.source.logs)+len(r.source.byID)+len(r.source.byInode) > 0 {
		t.Errorf("%d positions and %d logs are left", len(r.positions), len(r.source.logs))
	}
}

func TestTheLaterOfTwoPositionsWithOneInodeHasTheFile(t *testing.T) {
	r := started(t, "app.log", "app.log", 3)
	earlier := r.Saved()
	r.truncate("app.log")
	r.write("app.log", 3)
	r.catchUp()
	for _, p := range earlier { // as if the scan had been unsure of it to the end
		r.positions[p.Key] = p.Value
	}
	r.restart()
	r.expectAll()
}

func TestAnIdThatIsTakenIsNotGivenAgain(t *testing.T) {
	r := started(t, "app.log", "app.log", 3)
	if id := r.delivered[0].Stream; r.source.freeID(r.source.byID[id]) == id {
		t.Error("a file with the same inode, birth and place would replace the position of the first")
	}
}

func TestPositionsAreListedWithWhatRemains(t *testing.T) {
	r := started(t, "app.log", "app.log", 3)
	r.write("app.log", 2)
	list, err := r.settings.ListPositions(r.Saved())
	if err != nil || len(list) != 1 || list[0].Name != r.path("app.log") || list[0].Offset != 300 || list[0].Remaining != 200 {
		t.Errorf("got %+v, %v", list, err)
	}
}

func TestADamagedPositionStopsTheSource(t *testing.T) {
	for value, want := range map[string]string{
		`{"version":1,"offs`:         "read the position",
		`{"version":2}`:              "has version 2",
		`{"version":1,"offset":100}`: "is damaged",
	} {
		r := newRig(t, "app.log")
		r.positions["id"] = []byte(value)
		if err := r.runOnce(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", value, err, want)
		}
	}
}

func FuzzDecodePositions(f *testing.F) {
	f.Add(originKey, []byte(`{"version":1,"first":1,"since":2,"paths":["/a"]}`))
	f.Add("id", []byte(`{"version":1,"live":"/caf\\xe9","offset":7,"head":{"len":7,"sum":"1"},"tail":{"len":7,"sum":"1"}}`))
	f.Fuzz(func(t *testing.T, key string, value []byte) {
		_, generations, err := decodePositions([]event.Position{{Key: key, Value: value}})
		if err != nil || len(generations) == 0 {
			return
		}
		g := generations[0]
		if g.Tail.Len < 0 || int64(g.Tail.Len) > g.Offset || g.Head.Len < 0 || max(g.Head.Len, g.Tail.Len) > printSize {
			t.Fatalf("accepted fingerprints that cannot be read: %+v", g.record)
		}
		_, again, err := decodePositions([]event.Position{positionOf(key, &g.record)})
		if err != nil || !reflect.DeepEqual(again[0].record, g.record) {
			t.Fatalf("%+v does not survive being stored: %v", g.record, err)
		}
	})
}
