package unwrap_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/unwrap"
)

// Spring Cloud Stream 4.3.0 writes the first, and Flume 1.11.0 the last two, with Avro's direct and
// blocking encoders.
const (
	spring       = "\xff\x03\x0bcontentType\x00\x00\x00\x0c\"text/plain\"\x0esequenceNumber\x00\x00\x00\x013\x04tags\x00\x00\x00\x0b[\"é\",true]hi"
	springLegacy = "\x02\x0bcontentType\x0atext/plain\x0csequenceSize\x0212hi"
	flume        = "\x04\x08host\x08wéb\x12timestamp\x1a1767323045123\x00\x04hi"
	flumeBlocks  = "\x03\x44\x08host\x08wéb\x12timestamp\x1a1767323045123\x00\x04hi"
)

func TestHeadersBecomeFieldsAndThePayloadTheBody(t *testing.T) {
	const (
		ofSpring = `{"contentType":"text/plain","sequenceNumber":3,"tags":["é",true],"message":"hi"}`
		ofFlume  = `{"time":"2026-01-02T03:04:05.123Z","host":"wéb","timestamp":"1767323045123","message":"hi"}`
	)
	for _, c := range []struct{ settings, body, want string }{
		{`format: spring`, spring, ofSpring},
		{`format: spring`, "\xff\x00hi", `{"message":"hi"}`},
		{`format: spring`, `no marker`, `{"message":"no marker"}`},
		{`format: spring, target: h`, spring, `{"h":{"contentType":"text/plain","sequenceNumber":3,"tags":["é",true]},"message":"hi"}`},
		{`format: spring-legacy`, springLegacy, `{"contentType":"text/plain","sequenceSize":12,"message":"hi"}`},
		{`format: spring-legacy`, spring, ofSpring},
		{`format: flume`, flume, ofFlume},
		{`format: flume`, flumeBlocks, ofFlume},
		{`format: flume`, "\x02\x02a\x021\x02\x12timestamp\x08soon\x00\x00", `{"a":"1","timestamp":"soon","message":""}`},
		{`format: flume`, "\x00\x00", `{"message":""}`},
		{`format: flume`, "", `{"message":""}`},
	} {
		b := processortest.Lines(c.body)
		err := processortest.Run(t, processortest.Open(t, unwrap.Definition(), c.settings), b)
		if got := processortest.JSON(b.At(0)); err != nil || got != c.want {
			t.Errorf("%s of %q gives %s, %v", c.settings, c.body, got, err)
		}
	}
}

func wantFailure(t *testing.T, format, body, reason string) {
	t.Helper()
	b := processortest.Lines(body)
	before := processortest.JSON(b.At(0))
	err := processortest.Run(t, processortest.Open(t, unwrap.Definition(), "format: "+format), b)
	if after := processortest.JSON(b.At(0)); err == nil || !strings.Contains(err.Error(), reason) || after != before {
		t.Errorf("%s of %.60q gives %.60s, %v; want a failure with %q", format, body, after, err, reason)
	}
}

func TestWhatIsNotWrappedFailsUnchanged(t *testing.T) {
	wantFailure(t, "spring", "\xff\xd8\xff\xe0\x00\x10JFIF", "name needs 255 bytes, and 7 are left")
	wantFailure(t, "spring", "\xff\x01\x01a\xff\xff\xff\xff1", "needs 4294967295 bytes")
	wantFailure(t, "spring", "\xff\x01\x01a\x00\x00\x00\x01x", `"a" is not JSON`)
	wantFailure(t, "spring-legacy", `{"a":1}`, "old embedded headers")
	wantFailure(t, "spring-legacy", "\x01\x0csequenceSize\x01x", "not a number")
	wantFailure(t, "flume", "a plain line", "not a Flume Avro event")
	wantFailure(t, "flume", flume+"!", "1 bytes follow")
	wantFailure(t, "flume", "\x00\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01", "needs 9223372036854775807 bytes")
	wantFailure(t, "flume", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", "more than 1024 headers")
	wantFailure(t, "flume", strings.Repeat("\x02\x00\x00", 1025)+"\x00\x00", "more than 1024 headers")
}

func TestEveryCutThroughTheHeadersFails(t *testing.T) {
	for format, headers := range map[string]string{"spring": spring[:len(spring)-2], "spring-legacy": springLegacy[:len(springLegacy)-2], "flume": flumeBlocks} {
		for n := 1; n < len(headers); n++ {
			wantFailure(t, format, headers[:n], "after byte")
		}
	}
}

func TestFieldUseIsTheBodyAndTheHeaders(t *testing.T) {
	for settings, want := range map[string]string{`format: flume`: "{[body] [body *] []}", `format: flume, target: a.b`: "{[body] [body a] []}"} {
		if got := fmt.Sprint(processortest.FieldUse(t, unwrap.Definition(), settings)); got != want {
			t.Errorf("%s: got %s", settings, got)
		}
	}
}

func TestUnwrappingAllocatesNothing(t *testing.T) {
	processortest.AllocatesNothing(t, processortest.Open(t, unwrap.Definition(), `format: spring-legacy`), processortest.Lines(spring, springLegacy))
	processortest.AllocatesNothing(t, processortest.Open(t, unwrap.Definition(), `format: flume`), processortest.Lines(flume))
}

func BenchmarkUnwrapFlume(b *testing.B) {
	processortest.Benchmark(b, processortest.Open(b, unwrap.Definition(), `format: flume`), processortest.Lines(slices.Repeat([]string{flume}, 1000)...))
}

func FuzzThePayloadIsTheEndOfTheBody(f *testing.F) {
	for _, seed := range []string{spring, springLegacy, flume, flumeBlocks} {
		f.Add([]byte(seed))
	}
	ofSpring, ofFlume := processortest.Open(f, unwrap.Definition(), `format: spring-legacy, target: h`), processortest.Open(f, unwrap.Definition(), `format: flume`)
	f.Fuzz(func(t *testing.T, body []byte) {
		for i := range 2 {
			b, p := processortest.Lines(string(body)), ofSpring
			if i == 1 {
				p = ofFlume
			}
			err := processortest.Run(t, p, b)
			if got := b.At(0).Body(); !bytes.HasSuffix(body, got) || (len(got) < len(body)) != (err == nil && len(body) > 0) {
				t.Fatalf("got %q, %v", got, err)
			}
		}
	})
}
