package cases

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
)

// environment guards the process's variables, which is where package config reads them.
var environment sync.Mutex

var (
	unsetVariable = regexp.MustCompile(`^(.*): the environment variable (\w+) is not set`)
	// neverOpened matches the settings of what a case does not run. A source's fields, route and processors do run.
	neverOpened = regexp.MustCompile(`^(kafka|admin|data_dir|sink "|source "[^"]*": (kafka|tls|token|password|username|paths?)\b)`)
)

// LoadConfiguration reads a configuration that will not be connected to anything, with env laid over the
// environment. A variable that is not set, and that only Kafka, sinks or sources need, stands for its own name.
func LoadConfiguration(path string, components []component.Definition, env component.Mapping[string, string]) (*config.File, error) {
	environment.Lock()
	defer environment.Unlock()
	for _, variable := range env {
		defer setVariable(variable.Key, variable.Value)()
	}
	file, err := config.Load(path, components)
	// A variable in a URL may be the whole of it, or a part.
	for _, wholeURL := range []bool{true, false} {
		if file == nil {
			file = loadWithStandIns(path, components, err, wholeURL)
		}
	}
	if file == nil {
		return nil, err // the later errors may be about a stand-in, which the user has not written
	}
	return file, nil
}

// loadWithStandIns returns nil if they do not mend err. A setting shows one missing variable at a time.
func loadWithStandIns(path string, components []component.Definition, err error, wholeURL bool) (file *config.File) {
	for found := standIns(err, wholeURL); len(found) > 0; found = standIns(err, wholeURL) {
		for name, value := range found {
			defer setVariable(name, value)()
		}
		file, err = config.Load(path, components)
	}
	return file
}

func setVariable(name, value string) (undo func()) {
	former, was := os.LookupEnv(name)
	_ = os.Setenv(name, value) // the name is valid, and the configuration reports a variable that has not been set
	return func() {
		if _ = os.Unsetenv(name); was {
			_ = os.Setenv(name, former)
		}
	}
}

// standIns returns values for the variables that err misses, or nothing if one of them matters.
func standIns(err error, wholeURL bool) map[string]string {
	problems, _ := errors.AsType[config.Problems](err)
	found := map[string]string{}
	for _, p := range problems {
		match := unsetVariable.FindStringSubmatch(p.Message)
		if match == nil {
			continue
		}
		setting, name := match[1], match[2]
		if _, set := os.LookupEnv(name); set || !neverOpened.MatchString(setting) {
			return nil
		}
		if found[name] = name; wholeURL && strings.HasSuffix(setting, "url") {
			found[name] = "https://unset.invalid"
		}
	}
	return found
}
