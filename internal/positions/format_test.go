package positions

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const header = "millrace positions 1\n"

func record(text string) string { return checksum([]byte(text)) + " " + text + "\n" }

// threeSaves returns a file in which the key log became 1, 2 and 3.
func threeSaves() string {
	text := []byte(header)
	for _, value := range []string{"1", "2", "3"} {
		text = appendRecord(text, Set{"app": {Type: "file", Positions: map[string][]byte{"log": []byte(value)}}})
	}
	return string(text)
}

func TestTheStoredFormatStaysReadable(t *testing.T) {
	all, _, err := decode([]byte(header +
		`e0227b75 {"app":{"type":"file","positions":{"65024:9978213":"eyJvZmZzZXQiOjE0LCJoZWFkIjozOTUwODgyMTc3fQ=="}}}` + "\n"))
	must(t, err)
	if want := (model{{"app", "65024:9978213"}: `{"offset":14,"head":3950882177}`}); !reflect.DeepEqual(modelOf(all), want) {
		t.Errorf("got %q, want %q", modelOf(all), want)
	}
}

func TestATornTailGivesTheSaveBeforeIt(t *testing.T) {
	text := threeSaves()
	last := strings.LastIndex(text[:len(text)-1], "\n") + 1
	for end := last + 1; end < len(text); end++ {
		// After a loss of power, the size may have reached the disk although the bytes have not.
		for _, cut := range []string{text[:end], text[:end] + strings.Repeat("\x00", len(text)-end)} {
			all, torn, err := decode([]byte(cut))
			if err != nil || !torn || string(all["app"].Positions["log"]) != "2" {
				t.Fatalf("%q gives %q, torn: %t, error: %v", cut, modelOf(all), torn, err)
			}
		}
	}
}

func TestDamageIsAnErrorWithItsRemedy(t *testing.T) {
	good := threeSaves()
	const beginning, remedy = "its beginning is damaged", "; restore it from a backup"
	for name, c := range map[string]struct{ text, want string }{
		"empty":             {"", beginning + remedy},
		"all zeros":         {strings.Repeat("\x00", len(good)), beginning + remedy},
		"another file":      {"{}\n{}\n", beginning + remedy},
		"only the header":   {header, beginning + remedy},
		"garbled version":   {strings.Replace(good, " 1\n", " ?\n", 1), beginning + remedy},
		"newer version":     {"millrace positions 2\n", "from a newer Millrace, with format 2; run that version"},
		"first record cut":  {good[:len(header)+20], "line 2 is damaged" + remedy},
		"first record":      {strings.Replace(good, "MQ==", "OQ==", 1), "line 2 is damaged" + remedy},
		"middle record":     {strings.Replace(good, "Mg==", "OQ==", 1), "line 3 is damaged" + remedy},
		"a source of null":  {header + record(`{"app":null}`), "line 2 is damaged" + remedy},
		"a record not JSON": {header + record(`app`), "line 2 is damaged" + remedy},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, fileName)
			must(t, os.WriteFile(path, []byte(c.text), 0o600))
			if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
				t.Errorf("got %v, want the path and %q", err, c.want)
			}
			if string(contents(t, dir)) != c.text {
				t.Error("the file was changed")
			}
		})
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(threeSaves(), `{"app":{"positions":{"log":null}}}`)
	f.Add(header, `{"app":{"type":"file","positions":null}}`)
	f.Add(header, `null`)
	// The fuzzer cannot guess a checksum, so it is also given a record with the right one.
	f.Fuzz(func(t *testing.T, file, last string) {
		for _, text := range []string{file, file + record(last)} {
			all, _, err := decode([]byte(text))
			if err != nil {
				continue
			}
			rewritten := appendRecord([]byte(header), all)
			if again, torn, err := decode(rewritten); err != nil || torn || !reflect.DeepEqual(again, all) {
				t.Fatalf("%q comes back as %q, torn: %t, error: %v", modelOf(all), modelOf(again), torn, err)
			}
		}
	})
}
