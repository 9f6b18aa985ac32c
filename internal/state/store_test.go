package state

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/component"
)

var epoch = time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)

func roomy() *Quota { return &Quota{Limit: 1 << 40} }

func dump(s *Store) map[string]string {
	all := map[string]string{}
	for key, e := range s.entries {
		all[key] = fmt.Sprint(string(e.value), e.written, e.timers)
	}
	return all
}

func TestAStoreActsLikeAMapAndComesBackFromItsChangelog(t *testing.T) {
	type item struct {
		value  string
		timers [2]int64
	}
	rapid.Check(t, func(t *rapid.T) {
		s, model, begun := NewStore(roomy(), 0), map[string]item{}, map[string]item{}
		var pending Changes
		changelog := map[string][]byte{}
		keys, timers, times := rapid.SampledFrom([]string{"", "a", "b", "c", "d"}), rapid.IntRange(0, 1), rapid.Int64Range(1, 5)
		begin := func(*rapid.T) { s.Begin(epoch); begun = maps.Clone(model) }
		begin(t)
		t.Repeat(map[string]func(*rapid.T){
			"begin": begin,
			"undo":  func(*rapid.T) { s.Undo(); model = maps.Clone(begun) },
			"put": func(t *rapid.T) {
				key, value := keys.Draw(t, "key"), rapid.StringN(0, 3, -1).Draw(t, "value")
				if err := s.Put([]byte(key), []byte(value)); err != nil {
					t.Fatal(err)
				}
				model[key] = item{value, model[key].timers}
			},
			"delete": func(t *rapid.T) {
				key := keys.Draw(t, "key")
				s.Delete([]byte(key))
				delete(model, key)
			},
			"timer": func(t *rapid.T) {
				key, timer, at := keys.Draw(t, "key"), timers.Draw(t, "timer"), times.Draw(t, "at")
				s.SetTimer([]byte(key), component.Timer(timer), time.Unix(at, 0))
				if it, exists := model[key]; exists {
					it.timers[timer] = at
					model[key] = it
				}
			},
			"due": func(t *rapid.T) {
				timer, until := timers.Draw(t, "timer"), times.Draw(t, "until")
				want := slices.DeleteFunc(slices.Collect(maps.Keys(model)), func(key string) bool {
					return model[key].timers[timer] == 0 || model[key].timers[timer] > until
				})
				slices.SortFunc(want, func(a, b string) int {
					return cmp.Or(cmp.Compare(model[a].timers[timer], model[b].timers[timer]), strings.Compare(a, b))
				})
				var got []string
				for key := range s.Due(component.Timer(timer), time.Unix(until, 0)) {
					it := model[string(key)]
					it.timers[timer] = 0
					got, model[string(key)] = append(got, string(key)), it
				}
				if !slices.Equal(got, want) {
					t.Fatalf("due are %q, want %q", got, want)
				}
			},
			"unit": func(t *rapid.T) {
				s.Progress.Watermark = times.Draw(t, "watermark")
				pending.Add(s.TakeChanges())
				begin(t)
			},
			"commit": func(t *rapid.T) {
				pending.Add(s.TakeChanges())
				begin(t)
				maps.Insert(changelog, func(yield func(string, []byte) bool) {
					pending.Records()(func(key, value []byte) bool { return yield(string(key), value) })
				})
				pending = Changes{}
				back := NewStore(roomy(), 0)
				for key, value := range changelog {
					if err := back.Restore([]byte(key), value); err != nil {
						t.Fatal(err)
					}
				}
				if !maps.Equal(dump(back), dump(s)) || back.Progress != s.Progress || back.quota.Used() != s.quota.Used() {
					t.Fatalf("restored %v, want %v", dump(back), dump(s))
				}
			},
			"": func(t *rapid.T) {
				for _, key := range []string{"", "a", "b", "c", "d"} {
					if it, exists := model[key]; exists != (s.Get([]byte(key)) != nil) || string(s.Get([]byte(key))) != it.value {
						t.Fatalf("%q is %q, want %v", key, s.Get([]byte(key)), it)
					}
				}
			},
		})
		if s.Close(); s.quota.Used() != 0 || s.quota.Keys() != 0 {
			t.Fatalf("a closed store keeps %d bytes and %d keys", s.quota.Used(), s.quota.Keys())
		}
	})
}

func TestAFullStateTakesOnlyWhatDoesNotGrow(t *testing.T) {
	s := NewStore(&Quota{Limit: keyOverhead + 10}, 0)
	if err := s.Put([]byte("a"), []byte("12345")); err != nil {
		t.Fatal(err)
	}
	if err := s.Put([]byte("b"), nil); !errors.Is(err, component.ErrStateFull) || s.Get([]byte("b")) != nil {
		t.Errorf("a new key gave %v", err)
	}
	if s.quota.Limit = 1; s.Put([]byte("a"), []byte("54321")) != nil {
		t.Error("a value of the same size was refused")
	}
	if s.quota.Soft = true; s.Put([]byte("b"), nil) != nil {
		t.Error("a soft limit has refused a key")
	}
	if err := s.Put(nil, make([]byte, component.MaxStateValue+1)); err == nil || !strings.Contains(err.Error(), "8.0 MiB") {
		t.Errorf("a value that is too large gave %v", err)
	}
}

func TestAKeyExpiresAfterItsLastPut(t *testing.T) {
	s := NewStore(roomy(), time.Minute)
	put := func(key string, after time.Duration) {
		s.Begin(epoch.Add(after))
		if err := s.Put([]byte(key), []byte("x")); err != nil {
			t.Fatal(err)
		}
	}
	put("read", 0)
	put("swept", 0)
	put("kept", 0)
	put("kept", 30*time.Second)
	if s.Begin(epoch.Add(time.Minute)); s.Get([]byte("read")) != nil {
		t.Error("an expired key can be read")
	}
	if s.Expire(epoch.Add(time.Minute)); s.Len() != 1 || s.Get([]byte("kept")) == nil {
		t.Errorf("left are %v", dump(s))
	}
}

func TestDueStopsEarlyAndGoesOnInTheNextCall(t *testing.T) {
	s := NewStore(roomy(), 0)
	for i := range dueKeys + 1 {
		key := component.AppendOrdered(nil, int64(i))
		if err := s.Put(key, nil); err != nil {
			t.Fatal(err)
		}
		s.SetTimer(key, component.WallTimer, epoch)
	}
	for _, want := range []int{dueKeys, 1} {
		s.Begin(epoch)
		if got := len(maps.Collect(func(yield func(int64, bool) bool) {
			s.Due(component.WallTimer, epoch)(func(key, _ []byte) bool { return yield(component.Ordered(key), true) })
		})); got != want || s.CutShort() != (want > 1) {
			t.Errorf("got %d keys, cut short: %v; want %d", got, s.CutShort(), want)
		}
	}
}

func FuzzRestore(f *testing.F) {
	key, value := Header{"web", "count", 3, "type: count"}.Record()
	f.Add(key, value)
	f.Add([]byte("kword"), []byte{1, 5, 0, 7, 'x'})
	f.Add([]byte("p"), []byte{1, 5, 6})
	f.Fuzz(func(t *testing.T, key, value []byte) {
		s := NewStore(roomy(), 0)
		if err := s.Restore(key, value); err != nil && s.Len() > 0 {
			t.Errorf("a record was applied, although %v", err)
		}
		if h, err := ReadHeader(key, value); err == nil {
			if again, err := ReadHeader(h.Record()); err != nil || again != h {
				t.Errorf("%v came back as %v, %v", h, again, err)
			}
		}
	})
}
