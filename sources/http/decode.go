package http

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/parse"
	"github.com/millrace-io/millrace/sources/internal/framing"
)

const (
	// maxEvents bounds a batch's tables, which for short events are far larger than the request.
	maxEvents = 250_000
	// zstdWindow is the most that RFC 9659 allows in HTTP.
	zstdWindow = 8 << 20
	keptBuffer = 1 << 20
)

// decoder makes batches of requests, one at a time.
type decoder struct {
	*Settings
	env    component.Env
	parser component.Processor

	instance string // with the count of requests, it makes each one's stream unique
	count    int64

	gzip     gzip.Reader
	zstd     *zstd.Decoder
	inflated bytes.Buffer
}

func newDecoder(ctx context.Context, s *Settings, env component.Env) (*decoder, error) {
	parser, err := component.Open[component.Processor](ctx, component.Configured{Definition: parse.Definition(), Settings: &parse.Settings{Format: "json"}}, env)
	if err != nil {
		return nil, err
	}
	// With a concurrency of 1 it starts no goroutine, and needs no Close.
	z, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow))
	return &decoder{Settings: s, env: env, parser: parser, zstd: z, instance: rand.Text()}, err
}

// decode fills an empty batch. After a refusal, what is in it is to be discarded.
func (d *decoder) decode(ctx context.Context, b *event.Batch, r *request) *refusal {
	defer func() {
		if d.inflated.Cap() > keptBuffer {
			d.inflated = bytes.Buffer{}
		}
	}()
	d.count++
	b.Begin("requests from "+r.peer, d.instance+"-"+strconv.FormatInt(d.count, 10), time.Now())
	if d.Format == "blob" {
		return d.addBlob(b, r)
	}
	media, parameters, _ := mime.ParseMediaType(r.contentType) // one that makes no sense is as good as none
	text, refused := d.inflate(r.upload.Data, r.encoding)
	if refused == nil {
		text, refused = toUTF8(text, parameters["charset"])
	}
	if refused != nil {
		return refused
	}
	if d.Format == "flume" {
		return d.addFlume(ctx, b, text)
	}
	if d.Format == "json" || d.Format == "auto" && strings.Contains(media, "json") {
		refused = d.addJSON(ctx, b, text)
	} else {
		refused = d.addLines(b, text)
	}
	b.SetCommon("peer", event.String(r.peer))
	if r.peerName != "" {
		b.SetCommon("peer_name", event.String(r.peerName))
	}
	return refused
}

func (d *decoder) addLines(b *event.Batch, text []byte) *refusal {
	if bytes.Count(bytes.TrimSuffix(text, []byte("\n")), []byte("\n")) >= maxEvents {
		return tooMany()
	}
	splitter := framing.NewSplitter(framing.Newline, int(d.MaxEventSize))
	splitter.Split(b, text, true)
	if err := splitter.Warning(); err != nil {
		d.env.Report.Warn("framing", err)
	}
	return nil
}

func tooMany() *refusal {
	return refuse(http.StatusRequestEntityTooLarge, "the request has more than %d events: send it in parts", maxEvents)
}

// inflate lends the body without its compression. A compressed file that is sent as it is needs no header.
func (d *decoder) inflate(data []byte, declared string) ([]byte, *refusal) {
	var from io.Reader
	var err error
	switch name := strings.ToLower(declared); {
	case len(data) == 0:
		return nil, nil
	case name == "gzip", name == "x-gzip", name == "" && bytes.HasPrefix(data, []byte("\x1f\x8b\x08")):
		from, err = &d.gzip, d.gzip.Reset(bytes.NewReader(data))
	case name == "zstd", name == "" && bytes.HasPrefix(data, []byte("\x28\xb5\x2f\xfd")):
		from, err = d.zstd, d.zstd.Reset(bytes.NewReader(data))
	case name == "", name == "identity":
		return data, nil
	default:
		return nil, refuse(http.StatusUnsupportedMediaType, "the Content-Encoding %.40q is not known: use gzip or zstd", declared)
	}
	d.inflated.Reset()
	if err == nil {
		_, err = d.inflated.ReadFrom(io.LimitReader(from, int64(d.MaxRequestSize)+1))
	}
	switch {
	case d.inflated.Len() > int(d.MaxRequestSize):
		return nil, tooLarge(d.MaxRequestSize)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, refuse(http.StatusBadRequest, "the body needs a zstd window of more than 8 MiB: compress it at level 19 or less")
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "the body cannot be inflated: %v", err)
	}
	return d.inflated.Bytes(), nil
}

// wideCharsets are in the order in which their byte order marks are tried. Java writes big-endian.
var wideCharsets = []struct {
	name, mark string
	encoding   encoding.Encoding
}{
	{"utf-32le", "\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)},
	{"utf-32be", "\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.UseBOM)},
	{"utf-16le", "\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)},
	{"utf-16be", "\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)},
}

// toUTF8 converts text by its byte order mark, or else its charset. With neither, the bytes stay as they are.
func toUTF8(text []byte, charset string) ([]byte, *refusal) {
	if after, marked := bytes.CutPrefix(text, []byte("\ufeff")); marked {
		return after, nil
	}
	name := strings.ToLower(charset)
	for _, wide := range wideCharsets {
		if bytes.HasPrefix(text, []byte(wide.mark)) {
			return convert(text, wide.encoding)
		}
	}
	for _, wide := range wideCharsets {
		if name == wide.name || name+"be" == wide.name {
			return convert(text, wide.encoding)
		}
	}
	if name == "" || name == "utf-8" || name == "utf8" || name == "us-ascii" {
		return text, nil
	}
	from, err := htmlindex.Get(name)
	if err != nil || from == encoding.Replacement {
		return nil, refuse(http.StatusUnsupportedMediaType, "the charset %.40q is not known: use UTF-8", charset)
	}
	return convert(text, from)
}

func convert(text []byte, from encoding.Encoding) ([]byte, *refusal) {
	text, err := from.NewDecoder().Bytes(text)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body is not in its charset: %v", err)
	}
	return text, nil
}
