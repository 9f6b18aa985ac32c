package component

import (
	"bytes"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a static binary must know the zones on a host that has no zone files

	"github.com/dustin/go-humanize"
)

// SettingError is a Validate method's complaint about one setting, so that it is shown at its line.
type SettingError struct {
	Setting string // its name in the file
	Err     error
}

// Invalid returns a SettingError.
func Invalid(setting, format string, args ...any) error {
	return &SettingError{setting, fmt.Errorf(format, args...)}
}

func (e *SettingError) Error() string { return e.Setting + ": " + e.Err.Error() }
func (e *SettingError) Unwrap() error { return e.Err }

// Mapping is a setting that is a YAML mapping, in the order it was written.
type Mapping[K, V any] []Entry[K, V]

// Entry is one pair of a Mapping.
type Entry[K, V any] struct {
	Key   K
	Value V
}

// Size is a number of bytes, written like 512, 64KiB or 10GB.
type Size int64

// UnmarshalText reads a size.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	// ParseBytes ignores commas, and would read a decimal comma as ten times the size.
	if err != nil || n > math.MaxInt64 || bytes.ContainsRune(text, ',') {
		return fmt.Errorf("%q is not a size: write it like 512KiB, 64MiB or 10GiB", text)
	}
	*s = Size(n)
	return nil
}

func (s Size) String() string { return humanize.IBytes(uint64(s)) }

// Listen is a host:port to listen on. Written without a host, it is on 127.0.0.1.
type Listen string

// UnmarshalText reads and completes the address.
func (l *Listen) UnmarshalText(text []byte) error {
	addr := string(text)
	if !strings.Contains(addr, ":") {
		addr = ":" + addr
	}
	host, port, err := net.SplitHostPort(addr)
	if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil || strings.ContainsAny(host, " /") {
		return fmt.Errorf("%q is not an address to listen on: write it like 127.0.0.1:9310", text)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	*l = Listen(net.JoinHostPort(host, port))
	return nil
}

// Secret is a string that does not show when it is printed.
type Secret string

func (Secret) String() string { return "(secret)" }

// Zone is a time zone: UTC, Local, a name like Asia/Shanghai, or an offset like +08:00. The zero Zone is UTC.
type Zone struct{ location *time.Location }

// UnmarshalText reads a zone.
func (z *Zone) UnmarshalText(text []byte) (err error) {
	name := string(text)
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.Parse(layout, name); err == nil {
			_, offset := t.Zone()
			z.location = time.FixedZone(name, offset)
			return nil
		}
	}
	if z.location, err = time.LoadLocation(name); err != nil {
		return fmt.Errorf("%q is not a time zone: write it like UTC, Local, Asia/Shanghai or +08:00", text)
	}
	return nil
}

// Location returns the zone for package time.
func (z Zone) Location() *time.Location {
	if z.location == nil {
		return time.UTC
	}
	return z.location
}
