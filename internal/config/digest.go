package config

import (
	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/pluginhost"
	"github.com/millrace-io/millrace/internal/settings"
)

// Digest is the same for two components whose type and own settings are written alike, unless it is empty.
type Digest string

// Same reports whether two components are known to be configured alike.
func (d Digest) Same(other Digest) bool { return d != "" && d == other }

// digestOf is for a component that has been read from n.
func (l *loader) digestOf(n *settings.Node, c component.Configured) Digest {
	switch own := c.Settings.(type) {
	case nil: // it has a problem
		return ""
	case *pluginhost.Settings:
		return Digest(own.Digest())
	default:
		return Digest(c.Definition.Type + " " + l.Digest(n, own))
	}
}
