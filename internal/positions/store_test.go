package positions

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/event"
)

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t rapid.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	must(t, err)
	return s
}

// crash lets go of the folder without a last save.
func (s *Store) crash(t rapid.TB) {
	s.closeJournal()
	must(t, s.lock.Close())
}

func (s *Store) set(key, value string) {
	s.Set("app", []event.Position{{Key: key, Value: []byte(value)}})
}

func contents(t *testing.T, dir string) []byte {
	text, err := os.ReadFile(filepath.Join(dir, fileName))
	must(t, err)
	return text
}

func wantValue(t *testing.T, dir, key, want string) {
	t.Helper()
	all, torn, err := Read(dir)
	must(t, err)
	if got := string(all["app"].Positions[key]); got != want || torn {
		t.Fatalf("%s is %.20q (torn: %t), want %.20q", key, got, torn, want)
	}
}

func TestASaveAppendsOnlyWhatChanged(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	for i := range 1000 {
		s.set(fmt.Sprint("idle", i), "0")
	}
	must(t, s.Save())
	before := contents(t, dir)
	must(t, s.Save())
	s.set("busy", "1")
	must(t, s.Save())
	if added, kept := bytes.CutPrefix(contents(t, dir), before); !kept || len(added) > 100 {
		t.Errorf("one change wrote %d bytes", len(added))
	}
	must(t, s.Close())
	if n := bytes.Count(contents(t, dir), []byte("\n")); n != 2 {
		t.Errorf("the closed file has %d lines, want the header and one record", n)
	}
	wantValue(t, dir, "busy", "1")
}

func TestTheFileIsRewrittenBeforeItGrowsLarge(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	defer s.crash(t)
	for i := range 100 {
		value := fmt.Sprint(i, strings.Repeat("x", slack/20))
		s.set("log", value)
		must(t, s.Save())
		wantValue(t, dir, "log", value)
		if size := len(contents(t, dir)); size > 2*slack {
			t.Fatalf("the file has grown to %d bytes", size)
		}
	}
}

func TestAFailedSaveIsMadeUpFor(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	defer s.crash(t)
	s.set("a", "1")
	must(t, s.Save())
	must(t, s.journal.Close())
	s.set("b", "2")
	if s.Save() == nil {
		t.Fatal("a save to a closed file has succeeded")
	}
	must(t, s.Save())
	wantValue(t, dir, "a", "1")
	wantValue(t, dir, "b", "2")
}

func TestATornFileIsMendedByTheNextSave(t *testing.T) {
	dir := t.TempDir()
	text := threeSaves()
	must(t, os.WriteFile(filepath.Join(dir, fileName), []byte(text[:len(text)-5]), 0o600))
	s := open(t, dir)
	defer s.crash(t)
	if !s.Torn {
		t.Error("the tear is not reported")
	}
	must(t, s.Save())
	wantValue(t, dir, "log", "2")
}

func TestAFolderHasOneOwnerAtATime(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "made", "on", "demand")
	first := open(t, dir)
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "in use by a running agent") {
		t.Errorf("the second Open gave %v", err)
	}
	must(t, first.Close())
	must(t, open(t, dir).Close())
}

// model has the values by source and key.
type model map[[2]string]string

func modelOf(all Set) model {
	m := model{}
	for name := range all {
		for _, p := range all.Saved(name) {
			m[[2]string{name, p.Key}] = string(p.Value)
		}
	}
	return m
}

// move renames a source or, with no new name, forgets it.
func (m model) move(from, to string) {
	for at, value := range m {
		if at[0] == from {
			delete(m, at)
			if to != "" {
				m[[2]string{to, at[1]}] = value
			}
		}
	}
}

// RAPID_SEED repeats a run.
func TestTheFileAlwaysHoldsTheLastSave(t *testing.T) {
	newDir := t.TempDir
	names := rapid.SampledFrom([]string{"a", "b", "c"})
	keys := rapid.SampledFrom([]string{"", "1:2", "/var/log/日志 \"x\".log", "two\nlines"})
	rapid.Check(t, func(t *rapid.T) {
		dir := newDir()
		s, saved := open(t, dir), model{}
		defer func() { s.crash(t) }()
		change := func(t *rapid.T, m model) {
			for range rapid.IntRange(0, 3).Draw(t, "changes") {
				name, p := names.Draw(t, "source"), event.Position{Key: keys.Draw(t, "key")}
				delete(m, [2]string{name, p.Key})
				if rapid.Bool().Draw(t, "keep") {
					p.Value = append([]byte{}, rapid.SliceOfN(rapid.Byte(), 0, 4).Draw(t, "value")...)
					m[[2]string{name, p.Key}] = string(p.Value)
				}
				s.Set(name, []event.Position{p})
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"save": func(t *rapid.T) {
				change(t, saved)
				must(t, s.Save())
			},
			"restart": func(t *rapid.T) {
				change(t, saved)
				must(t, s.Close())
				s = open(t, dir)
			},
			"crash": func(t *rapid.T) {
				change(t, model{})
				s.crash(t)
				s = open(t, dir)
			},
			"rename": func(t *rapid.T) {
				from, to := names.Draw(t, "from"), names.Draw(t, "to")
				if from == to {
					t.Skip()
				}
				s.Forget(to)
				saved.move(to, "")
				s.Rename(from, to)
				saved.move(from, to)
				must(t, s.Save())
			},
			"": func(t *rapid.T) {
				all, torn, err := Read(dir)
				must(t, err)
				if torn || !reflect.DeepEqual(modelOf(all), saved) || !reflect.DeepEqual(modelOf(s.All()), saved) {
					t.Fatalf("the file has %q (torn: %t) and the store %q, want %q", modelOf(all), torn, modelOf(s.All()), saved)
				}
			},
		})
	})
}
