package file

import (
	"fmt"
	"testing"
	"time"
)

// flumeStopsAt leaves Flume's position in app.log, and a moment between that and whatever follows.
func (r *rig) flumeStopsAt(position int) {
	r.settings.TakeOver = r.path("positions")
	r.append("positions", fmt.Sprintf(`[{"inode":%d,"pos":%d,"file":%q}]`, r.status("app.log").Ino, position, r.path("app.log")))
	r.awaitTick()
}

func TestATakeOverNeitherRepeatsNorSkips(t *testing.T) {
	for name, meanwhile := range map[string]func(*rig){
		"nothing": func(*rig) {},
		"rename":  func(r *rig) { r.rename("app.log", "app.log.1") },
		"copytruncate": func(r *rig) {
			r.copy("app.log", "app.log.1")
			r.truncate("app.log")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "app.log")
			r.append("app.log.2", "ancient\n")
			r.date("app.log.2", time.Now().Add(-time.Hour))
			r.append("app.log", "one\ntwo\nsix\n")
			r.flumeStopsAt(8)
			meanwhile(r)
			r.append("app.log", "ten\nnew\nend\n") // Flume's position is at a line's end here too
			r.start()
			r.catchUp()
			r.restart()
			r.catchUp()
			r.expect("six", "ten", "new", "end")
		})
	}
}

func TestAFileThatWasRewrittenBeforeATakeOverIsReadWhole(t *testing.T) {
	for _, text := range []string{"short", "a line that is longer"} {
		r := newRig(t, "app.log")
		r.append("app.log", "one\ntwo\n")
		r.flumeStopsAt(8)
		r.truncate("app.log")
		r.append("app.log", text+"\n")
		r.start()
		r.catchUp()
		r.expect(text)
	}
}

func FuzzFlumePositionsSurviveACut(f *testing.F) {
	f.Add([]byte(`[{"inode":1,"pos":4,"file":"/a"},{"inode":2,"pos":0,"file":"/b"}]`), uint(40))
	f.Fuzz(func(t *testing.T, text []byte, cut uint) {
		all, _ := parseMarks(text)
		some, _ := parseMarks(text[:cut%uint(len(text)+1)])
		for ino, m := range some {
			if _, kept := all[ino]; !kept || m.Pos < 0 {
				t.Fatalf("the cut file has %+v, and the whole one %+v", m, all)
			}
		}
	})
}
