package layout

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
)

// Plugins is what either kind of file says of plugins.
type Plugins struct {
	PluginDir []string `yaml:"plugin_dir" path:"file" default:"[plugins, /usr/lib/millrace/plugins]" help:"The folders in which a type that is not built in is looked for, as the name of a plugin."`
}

// Plugin is what every component has that is a plugin.
type Plugin struct {
	Plugin PluginOptions `yaml:"plugin" help:"How the plugin is run."`
}

// PluginOptions say how a plugin is run.
type PluginOptions struct {
	SHA256      string                                      `yaml:"sha256" help:"The file must have this SHA-256, as sha256sum prints it, each time that it is started."`
	Interpreter []string                                    `yaml:"interpreter" help:"The command that runs the file, such as .venv/bin/python."`
	Env         component.Mapping[string, component.Secret] `yaml:"env" help:"Its whole environment. To pass a variable on, write it like {PATH: '${PATH}'}."`
	Timeout     time.Duration                               `yaml:"timeout" default:"30s" min:"100ms" max:"1h" help:"How long it may take to start, or over one batch, before it is killed and started again."`
}

// Validate checks the hash's form, and the variables' names.
func (p *PluginOptions) Validate() error {
	if sum, err := hex.DecodeString(p.SHA256); p.SHA256 != "" && (err != nil || len(sum) != sha256.Size) {
		return component.Invalid("sha256", "it has 64 hexadecimal digits, as sha256sum prints them")
	}
	for _, variable := range p.Env {
		if variable.Key == "" || strings.Contains(variable.Key, "=") {
			return component.Invalid("env", "%q is no name for a variable", variable.Key)
		}
	}
	return nil
}
