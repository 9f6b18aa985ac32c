package lookup

import (
	"os"
	"testing"
	"testing/synctest"
	"time"
)

// replace writes the file at the time of the test's clock, and lets some of that pass.
func (r *rig) replace(text string, wait time.Duration) {
	r.write(text)
	must(r.t, os.Chtimes(r.path, time.Now(), time.Now()))
	time.Sleep(wait)
}

func TestAChangedFileIsReadOnceItHasBeenLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "host,v\nweb,1\n", "by: host")
		r.replace("host,v\ndb,2\n", 0)
		r.want("web", `"v":1`)
		time.Sleep(time.Second)
		r.replace("host,v\ndb,2\nmail,2\n", 0)
		r.want("web", `"v":1`)
		r.replace("host,v\ndb,2\nmail,2\nweb,2\n", time.Second)
		r.want("web", `"v":2`)
		if r.trouble != nil {
			t.Error(r.trouble)
		}
	})
}

func TestAFileWithATimeInTheFutureIsReadAtTheSecondLook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "host,v\nweb,1\n", "by: host")
		r.write("host,v\nweb,22\n") // the test's clock is in the year 2000
		r.want("web", `"v":1`)
		time.Sleep(time.Second)
		r.want("web", `"v":22`)
	})
}

func TestABrokenOrMissingFileKeepsTheTableOfAllWorkersAndIsTrouble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "host,v\nweb,1\n", "by: host")
		for _, text := range []string{"host,v\nweb,2\ndb", "", "name,v\nweb,2\n", "gone"} {
			if r.replace(text, time.Second); text == "gone" {
				must(t, os.Remove(r.path))
			}
			for range 2 {
				r.trouble = nil
				r.openWorker()
				if r.want("web", `"v":1`); r.trouble == nil {
					t.Errorf("%q is no trouble", text)
				}
				time.Sleep(time.Second)
			}
		}
		r.replace("host,v\nweb,3\n", time.Second)
		if r.want("web", `"v":3`); r.trouble != nil {
			t.Error(r.trouble)
		}
	})
}
