package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-io/millrace/internal/s3test"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stage(t testing.TB, s Store, name string, data []byte) {
	t.Helper()
	w, err := s.Create(name)
	check(t, err)
	for piece := range slices.Chunk(data, 100_000) {
		_, err = w.Write(piece)
		check(t, err)
	}
	check(t, w.Finish(t.Context()))
}

func wantNames(t *testing.T, s Store, folder string, want ...string) {
	t.Helper()
	var got []string
	check(t, s.List(t.Context(), folder, func(e Entry) {
		if e.Modified.IsZero() {
			t.Errorf("%s has no time", e.Name)
		}
		if e.Name != probe {
			got = append(got, e.Name)
		}
	}))
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("%q has %q, want %q", folder, got, want)
	}
}

func wantContent(t *testing.T, s Store, name string, want []byte) {
	t.Helper()
	if got, err := s.Get(t.Context(), name); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%s has %d bytes %.20q (%v), want %d bytes %.20q", name, len(got), got, err, len(want), want)
	}
}

// contended picks how often to race. SeaweedFS makes the loser of each race wait for a second.
func contended(s Store, inFolder, inBucket int) int {
	if _, local := s.(folder); local {
		return inFolder
	}
	return inBucket
}

var contract = map[string]func(t *testing.T, s Store){
	"a new table is empty": func(t *testing.T, s Store) {
		wantNames(t, s, "")
		if _, err := s.Get(t.Context(), "a/b"); !errors.Is(err, ErrNotFound) {
			t.Fatal(err)
		}
		check(t, s.Delete(t.Context(), "a/b"))
	},
	"one of many who put a name gets it": func(t *testing.T, s Store) {
		for round := range contended(s, 20, 1) {
			name := fmt.Sprint(Private, "/race/", round)
			var winners, winner atomic.Int32
			var all sync.WaitGroup
			for i := range 3 {
				all.Go(func() {
					if err := s.Put(t.Context(), name, []byte{byte(i)}); err == nil {
						winners.Add(1)
						winner.Store(int32(i))
					} else if !errors.Is(err, ErrExists) {
						t.Error(err)
					}
				})
			}
			if all.Wait(); winners.Load() != 1 {
				t.Fatalf("%d won", winners.Load())
			}
			wantContent(t, s, name, []byte{byte(winner.Load())})
			check(t, s.Delete(t.Context(), name))
		}
		wantNames(t, s, "")
	},
	"a name is not found for one that starts with it": func(t *testing.T, s Store) {
		check(t, s.Put(t.Context(), "k=10/ab", []byte("x")))
		for name, want := range map[string]bool{"k=10/a": false, "k=10/ab": true, "k=1/ab": false} {
			if got, err := s.Exists(t.Context(), name); got != want || err != nil {
				t.Errorf("%s: %v, %v", name, got, err)
			}
		}
		check(t, s.Put(t.Context(), "k=2/_SUCCESS", []byte("x")))
		wantNames(t, s, "k=1")
		got, err := s.Vacant(t.Context(), []string{"k=1", "k=10", "k=2"})
		if !slices.Equal(got, []string{"k=1", "k=2"}) {
			t.Fatal(got, err)
		}
	},
	"odd folders keep their names": func(t *testing.T, s Store) {
		var moves []Move
		var finals []string
		for i, value := range []string{"a%2Fb", "50%25", "中文", "a b+c", "x&y;z,(1)~@$!", strings.Repeat("w", 253)} {
			m := Move{fmt.Sprint(Private, "/s/", i), "k=" + value + "/n=1/f.parquet"}
			stage(t, s, m.Staged, []byte(value))
			moves, finals = append(moves, m), append(finals, m.Final)
		}
		check(t, s.Publish(t.Context(), moves))
		wantNames(t, s, "", finals...)
	},
	"a large file is seen only when it is published": func(t *testing.T, s Store) {
		m, data := Move{Private + "/s/1", "k=1/f.parquet"}, bytes.Repeat([]byte("0123456789a"), 1<<20)
		stage(t, s, m.Staged, data)
		check(t, s.Sync(t.Context(), []string{m.Staged}))
		wantNames(t, s, "", m.Staged)
		check(t, s.Publish(t.Context(), []Move{m}))
		wantNames(t, s, "", m.Final)
		wantContent(t, s, m.Final, data)
	},
	"publishing again brings nothing back": func(t *testing.T, s Store) {
		moves := []Move{{Private + "/s/1", "k=1/f.parquet"}, {Private + "/s/2", "k=2/f.parquet"}}
		stage(t, s, moves[0].Staged, []byte("1"))
		stage(t, s, moves[1].Staged, []byte("2"))
		check(t, s.Publish(t.Context(), moves[:1]))
		check(t, s.Delete(t.Context(), moves[0].Final))
		check(t, s.Publish(t.Context(), moves))
		wantNames(t, s, "", moves[1].Final)
	},
	"two publish the same files at once": func(t *testing.T, s Store) {
		var moves []Move
		content := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 50_000) }
		for i := range contended(s, 2*manySyncs, 2) {
			moves = append(moves, Move{fmt.Sprint(Private, "/s/", i), fmt.Sprintf("k=%d/f.parquet", i)})
			stage(t, s, moves[i].Staged, content(i))
		}
		var both sync.WaitGroup
		for range 2 {
			both.Go(func() {
				if err := s.Publish(t.Context(), moves); err != nil {
					t.Error(err)
				}
			})
		}
		both.Wait()
		for i, m := range moves {
			wantContent(t, s, m.Final, content(i))
		}
		wantNames(t, s, Private)
	},
}

func TestAFolderKeepsTheContract(t *testing.T) {
	for name, test := range contract {
		t.Run(name, func(t *testing.T) { test(t, Folder(t.TempDir()+"/new/table")) })
	}
}

func settingsFor(endpoint, prefix string) *S3 {
	return &S3{
		URL: "s3://" + s3test.Bucket + "/" + prefix, Endpoint: endpoint, Region: s3test.Region,
		AccessKey: s3test.AccessKey, SecretKey: s3test.SecretKey,
	}
}

func open(t *testing.T, s *S3) Store {
	t.Helper()
	check(t, s.Validate())
	b, err := Open(&Settings{S3: s}, t.TempDir())
	check(t, err)
	t.Cleanup(b.Close)
	return b
}

func TestABucketKeepsTheContract(t *testing.T) {
	t.Parallel()
	server := s3test.Start(t)
	for name, test := range contract {
		t.Run(name, func(t *testing.T) { test(t, open(t, settingsFor(server.Endpoint, "some tables+/"+name))) })
	}
	for name, test := range onTheWay {
		t.Run(name, func(t *testing.T) { test(t, settingsFor(server.Endpoint, name)) })
	}
}

func BenchmarkCommitOf500Folders(b *testing.B) {
	s, data := Folder(b.TempDir()), make([]byte, 10_000)
	for round := 0; b.Loop(); round++ {
		var moves []Move
		var names []string
		for i := range 500 {
			m := Move{fmt.Sprint(Private, "/s/", i), fmt.Sprintf("k=%d/%d.parquet", i, round)}
			stage(b, s, m.Staged, data)
			moves, names = append(moves, m), append(names, m.Staged)
		}
		check(b, s.Sync(b.Context(), names))
		check(b, s.Publish(b.Context(), moves))
	}
}
