package file

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

const (
	stampLayout = "-20060102T150405.000Z"
	// maxName leaves room for the stamp in the 255 bytes that file systems allow.
	maxName = 230
	maxPath = 1024
)

// namer gives each event its file's name below the folder.
type namer struct {
	folder   string
	below    component.Template
	ending   string
	zone     *time.Location
	fixed    string // the only name, if there is neither a field nor a date in it
	byFields bool
}

func newNamer(s *Settings) (*namer, error) {
	n := &namer{ending: s.ending(), zone: s.Timezone.Location()}
	text := strings.TrimSuffix(s.Path.String(), n.ending)
	// NUL is in no path, so it can stand for the percent signs that start no directive.
	literal, _, _ := strings.Cut(strings.ReplaceAll(text, "%%", "\x00\x00"), "%")
	cut := strings.LastIndexByte(literal, '/') + 1
	n.folder = path.Clean(strings.ReplaceAll(text[:cut], "%%", "%"))
	if err := n.below.UnmarshalText([]byte(text[cut:] + n.ending)); err != nil {
		return nil, err
	}
	n.byFields = strings.Contains(strings.ReplaceAll(text, "%%", ""), "%{")
	if name, whole := n.below.Literal(); whole {
		n.fixed = name
		return n, checkName(name)
	}
	if n.folder == "/" && n.byFields {
		return nil, errors.New("a field could name any file on this machine: start the path with a folder, like /var/log/hosts/")
	}
	return n, nil
}

func (n *namer) append(dst []byte, e event.Event) ([]byte, error) {
	return n.below.AppendEscaped(dst, e, n.zone, appendWithinName)
}

// Render implements component.Renderer.
func (s *Settings) Render(dst []byte, e event.Event) ([]byte, error) {
	n, err := newNamer(s)
	if err != nil {
		return nil, err
	}
	name, err := n.append(nil, e)
	if err != nil {
		return nil, fmt.Errorf("make the file's path: %w", err)
	}
	return s.Encoding.Append(dst, e), checkName(string(name))
}

// appendWithinName keeps a value inside one name of the path.
func appendWithinName(dst []byte, v event.Value) []byte {
	start := len(dst)
	dst = v.AppendTo(dst)
	for i := start; i < len(dst); i++ {
		if c := dst[i]; c == '/' || c < ' ' || c == 0x7f {
			dst[i] = '_'
		}
	}
	return dst
}

func checkName(name string) error {
	if len(name) > maxPath {
		return fmt.Errorf("the path %.60q... has more than %d bytes", name, maxPath)
	}
	for part := range strings.SplitSeq(name, "/") {
		switch {
		case part == "" || part == "." || part == "..":
			return fmt.Errorf("the path %q has the name %q in it, which no file or folder can have", name, part)
		case len(part) > maxName:
			return fmt.Errorf("the name %.60q... has more than %d bytes", part, maxName)
		}
	}
	return nil
}

// rolledName puts the time before the name's endings, so that rolled files keep their type, and sort
// oldest first and before the live one.
func rolledName(name, ending string, at time.Time) string {
	ending = path.Ext(strings.TrimSuffix(name, ending)) + ending
	return strings.TrimSuffix(name, ending) + at.UTC().Format(stampLayout) + ending
}
