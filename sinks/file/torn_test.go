package file

import (
	"bytes"
	"compress/gzip"
	"math/rand/v2"
	"os"
	"testing"

	"pgregory.net/rapid"
)

func TestATornLineIsNotGluedToTheNext(t *testing.T) {
	r := newRig(t, "path: log")
	must(t, os.WriteFile(r.path("log"), []byte("n=1\nn="), 0o600))
	r.write(2, 3)
	r.want("log", "n=1\nn=\nn=2\nn=3\n")
	if len(r.warnings) != 1 {
		t.Errorf("the warnings are %q", r.warnings)
	}
}

func TestACompressedFileIsWholeAgainAfterATornWrite(t *testing.T) {
	for _, name := range []string{"log.gz", "log.zst"} {
		r := newRig(t, "path: "+name)
		for n := 1; n <= 3; n++ {
			r.write(n, n)
			whole, err := os.ReadFile(r.path(name))
			must(t, err)
			must(t, os.WriteFile(r.path(name), whole[:len(whole)-20], 0o600))
			r.write(n, n)
			r.want(name, numbered(1, n))
		}
	}
}

func TestSomeoneElsesArchiveIsRolledAsideUnchanged(t *testing.T) {
	var theirs bytes.Buffer
	z := gzip.NewWriter(&theirs)
	_, err := z.Write([]byte("theirs\n"))
	must(t, err)
	must(t, z.Close())
	r := newRig(t, "path: log.gz")
	must(t, os.WriteFile(r.path("log.gz"), theirs.Bytes(), 0o600))
	r.write(1, 1)
	r.want("log-*.gz", "theirs\n")
	r.want("log.gz", numbered(1, 1))
}

func TestOnlyTheDamagedLastWriteIsCutOff(t *testing.T) {
	for _, ending := range endings {
		c, err := newCodec(ending)
		must(t, err)
		rapid.Check(t, func(t *rapid.T) {
			var file []byte
			var confirmed int
			for _, size := range rapid.SliceOfN(rapid.IntRange(1, 3*searchBlock), 1, 3).Draw(t, "writes") {
				text := make([]byte, size)
				_, _ = rand.NewChaCha8([32]byte{}).Read(text)
				confirmed, file = len(file), c.pack(file, text, file == nil)
			}
			at := rapid.IntRange(max(confirmed, int(c.sealSize())), len(file)-1).Draw(t, "at")
			if rapid.Bool().Draw(t, "cut") {
				file = file[:at]
			} else {
				file[at] ^= 0x55
			}
			if end, sealed, err := c.soundEnd(bytes.NewReader(file), int64(len(file))); err != nil || !sealed || end != int64(confirmed) {
				t.Fatalf("got %d, %v and %v, want %d", end, sealed, err, confirmed)
			}
		})
	}
}

func TestASealIsFoundAcrossTheEdgeOfABlock(t *testing.T) {
	c, err := newCodec(".gz")
	must(t, err)
	file := c.pack(nil, []byte("line\n"), true)
	for zeros := searchBlock - 100; zeros < searchBlock+100; zeros++ {
		torn := append(bytes.Clone(file), make([]byte, zeros)...)
		if end, _, err := c.soundEnd(bytes.NewReader(torn), int64(len(torn))); err != nil || end != int64(len(file)) {
			t.Fatalf("before %d zeros: got %d and %v", zeros, end, err)
		}
	}
}

func FuzzNoTailCutsIntoWhatWasConfirmed(f *testing.F) {
	c, err := newCodec(".gz")
	must(f, err)
	confirmed := c.pack(nil, []byte("line\n"), true)
	f.Add([]byte(c.head))
	f.Add(confirmed)
	f.Fuzz(func(t *testing.T, tail []byte) {
		file := append(bytes.Clone(confirmed), tail...)
		end, sealed, err := c.soundEnd(bytes.NewReader(file), int64(len(file)))
		if err != nil || !sealed || end < int64(len(confirmed)) || end > int64(len(file)) {
			t.Fatalf("got %d, %v and %v", end, sealed, err)
		}
	})
}
