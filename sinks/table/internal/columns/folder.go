package columns

import (
	"fmt"
	"strconv"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

const defaultPartition = "__HIVE_DEFAULT_PARTITION__"

// escaped is Hive's list, which differs from that for URLs.
var escaped = func() (is [256]bool) {
	for c := range ' ' {
		is[c] = true
	}
	for _, c := range "\x7f\"#%'*/:=?\\{[]^" {
		is[c] = true
	}
	return is
}()

func (s *Shaper) appendFolder(dst []byte, e event.Event) (_ []byte, err error) {
	start := len(dst)
	for i, b := range s.layout.keys {
		var v event.Value
		if k := &s.settings.PartitionBy[i]; k.template == nil {
			v = component.ValueOf(e, k.path)
		} else if s.text, err = k.template.Append(s.text[:0], e, s.zone); err == nil {
			v = event.Bytes(s.text)
		} else {
			return nil, fmt.Errorf("partition key %q: %w", b.Name, err)
		}
		if i > 0 {
			dst = append(dst, '/')
		}
		level := len(dst)
		if dst, err = s.appendKey(append(append(dst, b.Name...), '='), b, v); err != nil {
			return nil, err
		}
		if len(dst)-level > maxLevel || len(dst)-start > maxFolder {
			return nil, fmt.Errorf("partition key %q: the value %s is too long, as a folder's name has at most %d bytes and all levels %d: shorten it before the sink, or partition by another field",
				b.Name, show(v), maxLevel, maxFolder)
		}
	}
	return dst, nil
}

func (s *Shaper) appendKey(dst []byte, b *binding, v event.Value) ([]byte, error) {
	if v.IsNull() || v.Kind() == event.KindString && len(v.Bytes()) == 0 {
		return append(dst, defaultPartition...), nil
	}
	if b.Kind == kindString {
		text, ok := s.textOf(kindString, v)
		if !ok {
			return nil, misfit("partition key", b, v)
		}
		if string(text) == defaultPartition {
			return nil, fmt.Errorf("partition key %q: readers would take the value %s for null: change it before the sink", b.Name, show(v))
		}
		return appendEscaped(dst, text[:min(len(text), maxLevel)]), nil // any longer one is refused
	}
	switch n, ok := s.toNumber(b, v); {
	case !ok:
		return nil, misfit("partition key", b, v)
	case b.Kind == kindBoolean:
		return strconv.AppendBool(dst, n != 0), nil
	case b.Kind == kindDate:
		return time.Unix(n*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly), nil
	default:
		return strconv.AppendInt(dst, n, 10), nil
	}
}

func appendEscaped(dst, text []byte) []byte {
	const hex = "0123456789ABCDEF"
	for _, c := range text {
		if escaped[c] {
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}
