package file

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/event"
)

// The sample has every member set, which no real file has at once.
func TestSamplePositionIsReadWhole(t *testing.T) {
	data, err := os.ReadFile("testdata/v1/generation.json")
	if err != nil {
		t.Fatal(err)
	}
	want := record{
		Version: 1, Live: "/srv/current.log", Home: "/srv/app\xff.log", Path: "/srv/app\xff.log.1.gz", Rotated: true, Sequence: 3,
		inode: inode{Dev: 4, Ino: 5}, Born: 6, stamp: stamp{Size: 7, Modified: 8}, Compressed: true, Whole: true, Damaged: true,
		Offset: 9, Head: fingerprint{Len: 10, Sum: 11}, Tail: fingerprint{Len: 9, Sum: 13}, Gone: 26,
	}
	s := &want.State
	s.BOM = "utf-16le"
	s.File.MidLine, s.File.Unterminated = true, true
	s.Stdout, s.Stderr = s.File, s.File
	s.File.Part, s.File.Trace, s.File.Ahead, s.File.Skip = 14, 1, 16, 17
	s.Stdout.Part, s.Stdout.Trace, s.Stdout.Ahead, s.Stdout.Skip = 18, 2, 20, 21
	s.Stderr.Part, s.Stderr.Trace, s.Stderr.Ahead, s.Stderr.Skip = 22, 3, 24, 25
	_, got, err := decodePositions([]event.Position{{Key: "first", Value: data}})
	if err != nil || len(got) != 1 {
		t.Fatalf("got %d generations and %v", len(got), err)
	}
	if got[0].record != want {
		t.Errorf("got\n%+v\nwant\n%+v", got[0].record, want)
	}

	newer := bytes.Replace(data, []byte(`"version":1`), []byte(`"version":2,"offset":"of another type"`), 1)
	if _, _, err := decodePositions([]event.Position{{Key: "first", Value: newer}}); err == nil || !strings.Contains(err.Error(), "has version 2") {
		t.Errorf("a newer position gives %v", err)
	}
}
