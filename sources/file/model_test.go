package file

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const liveName = "app.log"

// A modelFile is one generation, as its writer knows it.
type modelFile struct {
	name, ending string
	lines        []int
	held         bool // this run has seen its file, with descriptors to spare
	gone         bool
	shortCopy    bool // it is a copy of less than a fingerprint, which lacks the last lines
}

// model writes and rotates a log, and knows what excuses each line has.
type model struct {
	*rig
	t              *rapid.T
	banner         string
	flag           int
	fewDescriptors bool

	writer  *os.File
	rest    string // of a line that is half written
	current *modelFile
	rotated []*modelFile // oldest first
	all     []*modelFile
	// disguised are the files that were truncated since the last scan, and whose successors begin alike.
	disguised []*modelFile

	mayLack, mayRepeat, mayLag map[int]bool
}

func TestAnyRotationsDeliverEachLineOnceAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(t)
		t.Repeat(map[string]func(*rapid.T){
			"write":        func(*rapid.T) { m.writeSome() },
			"write half":   func(*rapid.T) { m.writeHalf() },
			"rename":       func(*rapid.T) { m.rotateByRenaming() },
			"copytruncate": func(*rapid.T) { m.rotateByCopying() },
			"compress":     func(*rapid.T) { m.compressOne() },
			"delete":       func(*rapid.T) { m.deleteOne() },
			"look":         func(*rapid.T) { m.look() },
			"":             func(*rapid.T) { m.meanwhile() },
		})
		m.check()
	})
}

func newModel(t *rapid.T) *model {
	m := &model{t: t, mayLack: map[int]bool{}, mayRepeat: map[int]bool{}, mayLag: map[int]bool{}}
	m.rig = newRig(t, pick(m, "pattern", liveName, liveName+"*"))
	m.banner = strings.Repeat(strings.Repeat("#", 499)+"\n", pick(m, "banner lines", 0, 0, 4, 10))
	m.flag = pick(m, "flag", os.O_APPEND, os.O_APPEND, 0)
	blockSize, limit := pick(m, "block", defaultBlock, 1000, 64), pick(m, "descriptors", maxOpen, 2, 3)
	lingers := pick(m, "deleted files linger", false, true)
	m.fewDescriptors, m.late = limit < maxOpen, true
	m.tune = func(s *source) {
		if s.blockSize, s.descriptors.limit = blockSize, limit; !lingers {
			s.timing.deleted = 0
		}
	}
	m.start()
	m.reopen()
	t.Cleanup(func() { m.must(m.writer.Close()) })
	return m
}

func pick[T any](m *model, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(m.t, label)
}

// meanwhile lets the source act between two steps of the writer. If it does not, it is stalled or slow.
func (m *model) meanwhile() {
	for pick(m, "source acts", false, false, true) {
		m.look()
	}
}

func (m *model) look() {
	action := pick(m, "source", "scan", "read", "catch up", "hint", "confirm", "stop", "crash")
	switch {
	case action == "confirm":
		m.confirm(pick(m, "batches", 1, 3, math.MaxInt))
	case m.source == nil:
		m.start()
		m.scanned()
	case action == "scan":
		m.source.scan()
		m.scanned()
	case action == "catch up":
		m.catchUp()
		m.scanned()
	case action == "hint":
		m.source.heed(hints{written: map[string]bool{m.path(liveName): true}})
	case action == "read":
		for _, f := range m.disguised {
			excuse(m.mayLag, f.lines)
		}
		m.read(pick(m, "batches", 1, 3, math.MaxInt))
	default:
		if action == "stop" {
			m.confirm(math.MaxInt)
		}
		m.crash()
		m.stop()
		for _, f := range m.all {
			if f.held = false; f.gone {
				excuse(m.mayLack, f.lines)
			}
			if f.shortCopy {
				excuse(m.mayRepeat, f.lines)
			}
		}
	}
}

func (m *model) scanned() {
	m.disguised = nil
	for _, f := range m.all {
		f.held = f.held || !f.gone && len(f.lines) > 0 && !m.fewDescriptors && f.ending == ""
	}
}

func excuse(excused map[int]bool, lines []int) {
	for _, n := range lines {
		excused[n] = true
	}
}

func (m *model) put(text string) {
	_, err := m.writer.WriteString(text)
	m.must(err)
}

func (m *model) nextLines(n int) string {
	for i := range n {
		m.current.lines = append(m.current.lines, len(m.written)+i)
	}
	return m.lines(n)
}

func (m *model) finishLine() {
	m.put(m.rest)
	m.rest = ""
}

func (m *model) writeSome() {
	m.finishLine()
	m.put(m.nextLines(pick(m, "lines", 1, 2, 7, 45)))
}

func (m *model) writeHalf() {
	m.finishLine()
	line, cut := m.nextLines(1), pick(m, "cut", 7, 50, 99)
	m.put(line[:cut])
	m.rest = line[cut:]
}

func (m *model) reopen() {
	if m.writer != nil {
		m.must(m.writer.Close())
	}
	m.writer = m.open(liveName, m.flag)
	m.begin()
}

func (m *model) begin() {
	if len(m.banner) >= printSize || m.flag != os.O_APPEND {
		m.awaitTick()
	}
	m.current = &modelFile{name: liveName}
	m.all = append(m.all, m.current)
	m.meanwhile()
	m.put(m.banner)
	if pick(m, "writes at once", true, false) {
		m.writeSome()
	}
}

// shift frees the name app.log.1.
func (m *model) shift() {
	for i, f := range m.rotated {
		name := fmt.Sprintf("%s.%d", liveName, len(m.rotated)-i+1)
		m.rename(f.name+f.ending, name+f.ending)
		if f.name = name; i >= len(m.rotated)-2 {
			m.meanwhile()
		}
	}
	m.current.name = liveName + ".1"
	m.rotated = append(m.rotated, m.current)
}

func (m *model) rotateByRenaming() {
	m.shift()
	m.rename(liveName, m.current.name)
	m.meanwhile()
	if pick(m, "create", false, true) {
		m.append(liveName, "")
		m.meanwhile()
	}
	if pick(m, "writes to the renamed file", false, true) {
		m.writeSome()
		m.meanwhile()
	}
	if m.rest != "\n" { // else the file ends without a newline
		m.finishLine()
	}
	m.rest = ""
	m.reopen()
}

func (m *model) rotateByCopying() {
	m.finishLine()
	m.shift()
	f, text := m.current, m.text(liveName)
	m.appendInTwoSteps(f.name, text)
	if pick(m, "writes before the truncation", false, true) {
		copied := len(f.lines)
		m.writeSome()
		excuse(m.mayLack, f.lines[copied:])
		if f.shortCopy = len(text) < printSize; f.shortCopy && (m.fewDescriptors || m.source == nil) {
			excuse(m.mayRepeat, f.lines)
		}
		m.meanwhile()
	}
	m.truncate(liveName)
	if f.held = false; m.banner != "" || m.flag != os.O_APPEND {
		m.disguised = append(m.disguised, f)
	}
	m.begin()
}

func (m *model) appendInTwoSteps(name, text string) {
	cut := rapid.IntRange(0, len(text)).Draw(m.t, "first part")
	m.append(name, text[:cut])
	m.meanwhile()
	m.append(name, text[cut:])
	m.meanwhile()
}

func (m *model) compressOne() {
	i := slices.IndexFunc(m.rotated, func(f *modelFile) bool { return f.ending == "" })
	if i < 0 {
		m.t.Skip("no file is left to compress")
	}
	f, ending := m.rotated[i], pick(m, "format", ".gz", ".zst")
	m.appendInTwoSteps(f.name+ending, m.packed(m.text(f.name), ending))
	m.date(f.name+ending, m.status(f.name).time())
	m.remove(f.name)
	f.ending = ending
}

func (m *model) deleteOne() {
	f := m.current
	if len(m.rotated) > 0 {
		f, m.rotated = m.rotated[0], m.rotated[1:]
	}
	m.finishLine()
	m.remove(f.name + f.ending)
	if f.gone = true; !f.held {
		excuse(m.mayLack, f.lines)
	}
	if f == m.current {
		m.meanwhile()
		m.reopen()
	}
}

func (m *model) check() {
	m.finishLine()
	m.writeSome()
	if m.source == nil {
		m.start()
	}
	m.catchUp()
	m.confirm(math.MaxInt)

	seen, latest := map[int]bool{}, -1
	for _, body := range m.bodies() {
		if len(body) == 499 && strings.Trim(body, "#") == "" {
			continue
		}
		n, err := strconv.Atoi(body[:min(len(body), 6)])
		switch {
		case err != nil || n >= len(m.written) || body != m.written[n]:
			m.t.Fatalf("garbled: %q", body)
		case seen[n] && !m.mayRepeat[n]:
			m.t.Fatalf("repeated: line %d", n)
		case !seen[n] && n < latest && !m.mayLag[n] && !m.mayRepeat[n]:
			m.t.Fatalf("reordered: line %d came after line %d", n, latest)
		}
		seen[n], latest = true, max(latest, n)
	}
	for n := range m.written {
		if !seen[n] && !m.mayLack[n] {
			m.t.Fatalf("lost: line %d", n)
		}
	}
	// A banner can be lost by itself, and it or a hole makes the count of lost bytes a guess.
	if len(m.mayLack) == 0 && m.banner == "" && m.flag == os.O_APPEND {
		m.expectReports(&m.losses)
	}
	if trouble := slices.IndexFunc(m.troubles, func(s string) bool { return !strings.HasPrefix(s, "no file matches") }); trouble >= 0 {
		m.t.Fatalf("trouble: %s", m.troubles[trouble])
	}
}
