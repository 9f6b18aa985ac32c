package positions

import (
	"reflect"
	"testing"

	"github.com/millrace-io/millrace/event"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

func TestACheckpointInDoubtFollowsEditsOfThePositions(t *testing.T) {
	dir, notes := t.TempDir(), OfSink("out")
	reopened := func(use func(*Store)) {
		store, err := Open(dir)
		kt.Check(t, err)
		use(store)
		kt.Check(t, store.Close())
	}
	reopened(func(s *Store) {
		s.Set("app", []event.Position{Number("a", 1), Number("reset", 1), Number("ended", 1)})
		s.SetCheckpoints(notes, 7, NewPrepared(9, map[string][]event.Position{
			"app":  {Number("a", 2), Number("reset", 2), {Key: "ended"}, Number("a", 3)},
			"gone": {Number("b", 2)}, "new": {Number("c", 2)}, "socket": nil,
		}))
	})
	reopened(func(s *Store) {
		if !s.All().Has("new") || s.All().Has("socket") {
			t.Error("a source has positions if the checkpoint has any for it")
		}
		s.ForgetKey("app", "reset")
		s.Rename("app", "web")
		s.Forget("gone")
	})
	reopened(func(s *Store) {
		confirmed, prepared := s.All().Checkpoints(notes)
		if confirmed != 7 || prepared.Number != 9 {
			t.Fatalf("got the checkpoints %d and %d", confirmed, prepared.Number)
		}
		s.Adopt(prepared)
		s.Flush()
		for name, want := range map[string][]event.Position{"web": {Number("a", 3)}, "new": {Number("c", 2)}, "app": nil, "gone": nil} {
			if got := s.All().Saved(name); !reflect.DeepEqual(got, want) {
				t.Errorf("%s has %q, want %q", name, got, want)
			}
		}
	})
}
