package file

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestPatternsAndExcludeChooseTheFiles(t *testing.T) {
	names := []string{"a.log", "b.txt", "x/c.log", "x/y/d.log", "*.log", `back\slash`, "[1].log"}
	for _, c := range []struct{ pattern, exclude, want string }{
		{"?.log", "", "*.log a.log"},
		{"**/[a-z].log", "", "a.log x/c.log x/y/d.log"},
		{"x/**", "", "x/c.log x/y/d.log"},
		{"*/*.log", "", "x/c.log"},
		{"{a,b}.*", "", "a.log b.txt"},
		{`\*.log`, "", "*.log"},
		{`\[1\].log`, "", "[1].log"},
		{`back[\\]slash`, "", `back\slash`},
		{`back\\slash`, "", `back\slash`},
		{"**", "*.log", `b.txt back\slash`},
		{"x/**", "y/*", "x/c.log"},
		{"x/**", "/**/x/*.log", "x/y/d.log"},
	} {
		t.Run(c.pattern+" "+c.exclude, func(t *testing.T) {
			r := newRig(t, c.pattern)
			r.settings.Exclude = strings.Fields(c.exclude)
			r.must(r.settings.Validate())
			for _, name := range names {
				r.append(name, name+"\n")
			}
			r.restart()
			if got := strings.Join(slices.Sorted(slices.Values(r.bodies())), " "); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestAFileWithSeveralNamesIsSentOnce(t *testing.T) {
	r := newRig(t, "*.log", "**")
	r.write("a.log", 3)
	r.link("b.log", "a.log")
	r.link("circle", ".")
	r.must(os.Link(r.path("a.log"), r.path("c.log")))
	r.must(syscall.Mkfifo(r.path("pipe.log"), 0o644))
	r.restart()
	r.restart()
	r.expectAll()
}

func TestAFileIsFinishedUnderAnExcludedName(t *testing.T) {
	r := newRig(t, "app.log*")
	r.settings.Exclude = []string{"*.gz"}
	r.write("app.log", 3)
	r.restart()
	r.stop()
	r.write("app.log", 3)
	r.compress("app.log", "app.log.1.gz")
	r.restart()
	r.expectAll()
}

func TestLatestSkipsOnlyWhatTheVeryFirstRunFinds(t *testing.T) {
	r := newRig(t, "*.log")
	r.settings.Start = latest
	r.append("a.log", "old\nhalf")
	r.restart()
	r.stop()
	r.append("a.log", " a line\n")
	r.restart()
	r.append("b.log", "new file\n")
	r.restart()
	r.expect("half a line", "new file")
}

func TestLatestRemembersItsStartWhileTheSinkIsAway(t *testing.T) {
	r := newRig(t, "app.log")
	r.settings.Start = latest
	r.append("app.log", "old\n")
	resume := r.stall()
	stop := r.run()
	r.write("app.log", 3)
	r.eventually("a blocked sink", func() bool { return r.blocked })
	stop()
	resume()
	r.must(r.runOnce())
	r.expectAll()
}

func TestIgnoreOlderSkipsWhatAnOldFileHoldsButNotWhatIsAdded(t *testing.T) {
	r := newRig(t, "*.log")
	r.settings.IgnoreOlder = time.Hour
	r.append("old.log", "old\n")
	r.date("old.log", time.Now().Add(-2*time.Hour))
	r.write("new.log", 3)
	r.restart()
	r.write("old.log", 3)
	r.date("old.log", time.Now().Add(-90*time.Minute))
	r.restart()
	r.expectAll()
}

func TestFoldersThatAppearLaterAreFound(t *testing.T) {
	for name, tune := range map[string]func(*source){
		"by polling alone":  func(s *source) { s.watcher = newWatcher(&s.env.Log, false) },
		"by watching alone": func(s *source) { s.timing.scan = time.Hour },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "logs/**/*.log")
			r.tune = tune
			r.run()
			for _, name := range []string{"logs/a/b/app.log", "logs/a/b/app.log", "logs/c/app.log"} {
				r.write(name, 3)
				r.awaitAll()
			}
			r.must(os.RemoveAll(r.path("logs")))
			r.write("logs/c/app.log", 3)
			r.awaitAll()
		})
	}
}

func TestAPatternThatMatchesNothingIsReportedOnce(t *testing.T) {
	r := newRig(t, "*.log")
	r.restart()
	r.expectReports(&r.troubles, "no file matches "+r.path("*.log"))
	r.write("app.log", 3)
	r.catchUp()
	r.expectAll()
	r.expectReports(&r.recovered, "*.log")
}

// A link to itself cannot be opened by any user, whereas permissions do not stop root.
func TestAnUnreadableFileIsReportedOnceAndPickedUpWhenMended(t *testing.T) {
	r := started(t, "*.log", "a.log", 3)
	r.link("b.log", "b.log")
	r.catchUp()
	r.catchUp()
	r.expectReports(&r.troubles, "cannot read "+r.path("b.log"))
	r.remove("b.log")
	r.write("b.log", 3)
	r.catchUp()
	r.expectAll()
	r.expectReports(&r.recovered, "b.log")
}

func TestADeniedFileIsExplainedWithTheRemedy(t *testing.T) {
	err := explain("/logs/a.log", &fs.PathError{Op: "open", Path: "/logs/a.log", Err: syscall.EACCES})
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "give the agent's user access") {
		t.Errorf("got %v", err)
	}
}

func TestANameThatIsNotUTF8KeepsItsPosition(t *testing.T) {
	const name = "caf\xe9 \"\\\n.log"
	r := started(t, "*.log", name, 3)
	r.stop()
	r.write(name, 3)
	r.compress(name, name+".1.gz")
	r.write(name, 3)
	r.restart()
	r.expectAll()
	r.expectOneLog()
}
