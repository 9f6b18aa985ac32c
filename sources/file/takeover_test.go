package file

import "testing"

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
