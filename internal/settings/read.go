package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
)

// MaxFileSize is the size of the largest file that Read takes.
const MaxFileSize = 1 << 20

// Read parses one YAML document, and takes ${NAME} in its values from env. After a problem that leaves
// nothing to go on with, the Node is nil.
func Read(raw []byte, env func(name string) (string, bool)) (*Node, []Problem) {
	text, problem := cleanText(raw)
	if problem != nil {
		return nil, []Problem{*problem}
	}
	document, problem := onlyDocument(text)
	if problem != nil {
		return nil, []Problem{*problem}
	}
	if document == nil {
		return &Node{}, nil
	}
	b := builder{env: env, anchored: map[*yaml.Node]*Node{}}
	root := b.build(document)
	if b.fatal != nil {
		return nil, []Problem{*b.fatal}
	}
	return root, b.problems
}

// onlyDocument returns the value of the one document that is not empty, or nil.
func onlyDocument(text string) (value *yaml.Node, problem *Problem) {
	defer func() {
		if r := recover(); r != nil {
			value, problem = nil, &Problem{Text: fmt.Sprintf("the file cannot be read as YAML: %v", r)}
		}
	}()
	for stream := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := stream.Decode(&document); {
		case errors.Is(err, io.EOF):
			return value, nil
		case err != nil:
			return nil, syntaxProblem(text, err)
		case len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null":
		case value != nil:
			return nil, &Problem{Place: Place{Line: document.Line, Column: document.Column}, Text: "a second YAML document starts here: a file holds only one"}
		default:
			value = document.Content[0]
		}
	}
}

// cleanText returns the file as UTF-8 with plain line ends and no byte order mark.
func cleanText(raw []byte) (string, *Problem) {
	if len(raw) > MaxFileSize {
		return "", &Problem{Text: "the file is larger than 1 MiB, the limit for a configuration"}
	}
	if bytes.HasPrefix(raw, []byte("\xff\xfe")) || bytes.HasPrefix(raw, []byte("\xfe\xff")) {
		var err error
		if raw, err = unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM).NewDecoder().Bytes(raw); err != nil {
			return "", &Problem{Text: "the file cannot be read as UTF-16: " + err.Error()}
		}
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(raw), "\ufeff"))
	at := Place{Line: 1, Column: 1}
	for i, r := range text {
		switch {
		case r == '\n':
			at = Place{Line: at.Line + 1, Column: 0}
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd"):
			return "", &Problem{Place: at, Text: "the file is not valid UTF-8: save it in that encoding"}
		case r < ' ' && r != '\t':
			return "", &Problem{Place: at, Text: fmt.Sprintf("YAML does not allow the control character %U", r)}
		}
		at.Column++
	}
	return text, nil
}
