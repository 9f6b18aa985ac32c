package http

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"regexp"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

func mediaType(contentType string) string {
	media, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(media))
}

func escapeFor(contentType string) component.Escape {
	switch media := mediaType(contentType); {
	case strings.Contains(media, "json"):
		return escapeJSON
	case media == "application/x-www-form-urlencoded":
		return escapeURL
	case strings.HasSuffix(media, "xml") || media == "text/html":
		return escapeXML
	}
	return func(dst []byte, v event.Value) []byte { return v.AppendTo(dst) }
}

// escapeJSON gives a value's text between quotes, and elsewhere the value as JSON.
func escapeJSON(dst []byte, v event.Value) []byte {
	if !endsInString(dst) {
		return v.AppendJSON(dst)
	}
	quoted := event.Bytes(v.AppendTo(nil)).AppendJSON(nil)
	return append(dst, quoted[1:len(quoted)-1]...)
}

func endsInString(text []byte) (inside bool) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			inside = !inside
		}
	}
	return inside
}

// escapeURL leaves only what means nothing in a path, a query or a form.
func escapeURL(dst []byte, v event.Value) []byte {
	const hex = "0123456789ABCDEF"
	start := len(dst)
	dst = v.AppendTo(dst)
	end := len(dst)
	for _, c := range dst[start:end] {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0 {
			dst = append(dst, c)
		} else {
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		}
	}
	return append(dst[:start], dst[end:]...)
}

func escapeXML(dst []byte, v event.Value) []byte {
	out := bytes.NewBuffer(dst)
	_ = xml.EscapeText(out, v.AppendTo(nil)) // a Buffer does not fail
	return out.Bytes()
}

func escapeHeader(dst []byte, v event.Value) []byte {
	start := len(dst)
	dst = v.AppendTo(dst)
	for i := start; i < len(dst); i++ {
		if isControl(rune(dst[i])) {
			dst[i] = ' '
		}
	}
	return dst
}

func isControl(c rune) bool { return c < ' ' || c == 0x7f }

var directive = regexp.MustCompile(`%(\{[^}]*\}|.)`)

// sample returns a template's text with a digit for each field and date.
func sample(template string) string {
	return directive.ReplaceAllStringFunc(template, func(d string) string {
		if d == "%%" {
			return "%"
		}
		return "1"
	})
}

// checkBody finds the mistake that would have every event refused.
func checkBody(template, contentType string) error {
	if media := mediaType(contentType); media != "application/json" && !strings.HasSuffix(media, "+json") {
		return nil
	}
	if err := json.Unmarshal([]byte(sample(template)), new(json.RawMessage)); err != nil {
		return component.Invalid("body", "it does not give JSON (%v): mend it, or set another Content-Type in headers", err)
	}
	return nil
}
