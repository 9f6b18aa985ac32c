package shell

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/jsontext"
)

const (
	maxMessage = 16 << 20
	blockSize  = 64 << 10
)

type command uint8

const (
	unknown command = iota
	pid
	emit
	ack
	fail
	synced
	logged
	complaint
	metrics
)

var commands = map[string]command{
	"emit": emit, "ack": ack, "fail": fail, "sync": synced, "log": logged, "error": complaint, "metrics": metrics,
}

// A message is one from the child. It owns its memory.
type message struct {
	command command
	direct  bool // an emit names a task
	answer  bool // an emit waits for task ids
	id      int64
	level   int64
	to      *output
	anchors []int64
	data    []byte // an emit's values, encoded one after the other; or the text of a log or an error
}

// A breach is output that the protocol does not allow.
type breach struct{ error }

func breachf(format string, args ...any) error { return breach{fmt.Errorf(format, args...)} }

// A reader reads the child's messages.
type reader struct {
	lines   *bufio.Reader
	outputs map[string]*output
	json    jsontext.Reader
	text    []byte
	// Messages are cut from these blocks, which are only appended to.
	data    []byte
	anchors []int64
}

func newReader(r io.Reader, outputs map[string]*output) *reader {
	return &reader{lines: bufio.NewReaderSize(r, blockSize), outputs: outputs}
}

// ready reports whether next is sure not to wait.
func (r *reader) ready() bool {
	buffered, _ := r.lines.Peek(r.lines.Buffered()) // that much is there
	return bytes.Contains(buffered, []byte(messageEnd))
}

// next returns a breach, or the error of the stream.
func (r *reader) next() (message, error) {
	r.text = r.text[:0]
	for start := 0; ; {
		part, err := r.lines.ReadSlice('\n')
		if r.text = append(r.text, part...); len(r.text) > maxMessage+len(messageEnd) {
			return message{}, breachf("it has sent a message of over 16 MiB, which starts with %.60q", r.text)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil {
			return message{}, err
		}
		if line := r.text[start:]; string(line) == "end\n" || string(line) == "end\r\n" {
			return r.parse(r.text[:start])
		}
		if start == 0 && r.json.First(r.text) == 0 {
			r.text = r.text[:0]
		} else if start == 0 && r.json.First(r.text) != '{' {
			return message{}, stray(r.text, errors.New("not a JSON object"))
		}
		start = len(r.text)
	}
}

func stray(text []byte, why error) error {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	return breachf("it has printed %.200q, which is no multilang message (%w): print to standard error instead", bytes.TrimSpace(line), why)
}

func (r *reader) parse(text []byte) (message, error) {
	m := message{answer: true, level: 2}
	var tuple, anchors, stream, said event.Value
	err := r.json.Members(text, func(key []byte, v event.Value) error {
		switch string(key) {
		case "command":
			m.command = commands[string(v.Bytes())]
		case "pid":
			m.command = cmp.Or(m.command, pid)
		case "id":
			m.id = idOf(v)
		case "tuple":
			tuple = v
		case "anchors":
			anchors = v
		case "stream":
			stream = v
		case "msg":
			said = v
		case "task":
			m.direct = !v.IsNull() && (v.Kind() != event.KindInt || v.Int() != 0)
		case "need_task_ids":
			m.answer = v.Kind() != event.KindBool || v.Bool()
		case "level":
			if v.Kind() == event.KindInt {
				m.level = v.Int()
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return m, stray(text, err)
	case m.command == emit:
		err = r.readEmit(&m, stream, tuple, anchors)
	case m.command == logged || m.command == complaint:
		m.data = said.AppendTo(nil)
	}
	return m, err
}

func (r *reader) readEmit(m *message, stream, tuple, anchors event.Value) error {
	if m.to = r.outputs[stormDefault]; !stream.IsNull() {
		m.to = r.outputs[string(stream.Bytes())]
	}
	switch {
	case m.to == nil && (stream.IsNull() || string(stream.Bytes()) == stormDefault):
		return breachf("it has emitted on the default stream, which has no fields: name them in outputs")
	case m.to == nil:
		return breachf("it has emitted on the stream %.100q, which is not declared: add it to streams", stream.String())
	case tuple.Kind() != event.KindList:
		return breachf("it has emitted %.100s, which is not a list of values", tuple.AppendJSON(nil))
	}
	r.data, r.anchors = rest(r.data), rest(r.anchors)
	values := 0
	for _, v := range tuple.Items() {
		r.data, values = v.AppendEncoded(r.data), values+1
	}
	if values != len(m.to.fields) {
		return breachf("it has emitted a tuple of length %d on the stream %s, whose fields are %q: declare one field for each value",
			values, stormName(m.to.stream), m.to.fields)
	}
	if anchors.Kind() == event.KindList {
		for _, v := range anchors.Items() {
			r.anchors = append(r.anchors, idOf(v))
		}
	} else if !anchors.IsNull() {
		r.anchors = append(r.anchors, idOf(anchors))
	}
	m.data, m.anchors, m.answer = r.data, r.anchors, m.answer && !m.direct
	return nil
}

// rest returns the unused end of a block, or a new block.
func rest[T any](block []T) []T {
	if cap(block)-len(block) < 64 {
		return make([]T, 0, 4096)
	}
	return block[len(block):]
}

// idOf returns 0 for what is no id of ours.
func idOf(v event.Value) int64 {
	if v.Kind() == event.KindInt {
		return v.Int()
	}
	id, err := strconv.ParseInt(string(v.Bytes()), 10, 64)
	if err != nil {
		return 0
	}
	return id
}
