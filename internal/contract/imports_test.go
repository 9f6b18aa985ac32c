package contract

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// plumbing is what built-in components may use although an outside author cannot. None of it knows the engine.
var plumbing = []string{
	"internal/atomicfile", "internal/audit", "internal/backoff", "internal/certs", "internal/jsontext",
	"internal/kafka", "internal/kafka/consumer", "internal/kafka/format", "internal/kafka/producer", "internal/spawn",
	"internal/version", "internal/wake", "internal/wire",
}

// namedComponents are the built-in components that a package may import. All others come from the catalog.
var namedComponents = map[string][]string{
	"internal/cli":          {"sources", "processors", "sinks"},               // is the catalog
	"internal/cli/agentcli": {"sources/file", "sources/kafka", "sinks/kafka"}, // positions and dead letters
	"internal/cli/tools":    {"sources/kafka", "sinks/kafka", "sinks/table"},  // check, audit and table
	"internal/demo":         {"sources/file"},
	"internal/resend":       {"sources/file"},     // reads dead letters
	"internal/runner":       {"sinks/kafka"},      // writes shuffles, state and dead letters
	"sources/http":          {"processors/parse"}, // for bodies of JSON
}

// forTests are the packages that no binary of the product has.
var forTests = []string{
	"bench", "e2e", "internal/kafkatest", "internal/s3test", "processors/internal/bolttest", "processors/internal/processortest",
}

var otherKafkaClients = []string{
	"github.com/twmb/franz-go", "github.com/segmentio/kafka-go", "github.com/confluentinc", "github.com/Shopify/sarama",
}

// importRules are about the packages' own code, not their tests. Paths of ours come without the module's.
var importRules = []struct {
	rule   string
	broken func(from, to string, ours bool) bool
}{
	{"event imports nothing of ours", func(from, _ string, ours bool) bool {
		return ours && under(from, "event")
	}},
	{"component imports only event", func(from, to string, ours bool) bool {
		return ours && (from == "component" || from == "component/expression") && to != "event"
	}},
	{"a built-in component imports only what its author could, and the plumbing", func(from, to string, ours bool) bool {
		return ours && isBuiltIn(from) && !isBuiltIn(to) && !under(to, "event", "component") && !slices.Contains(plumbing, to)
	}},
	{"the plumbing does not import the engine", func(from, to string, ours bool) bool {
		return ours && slices.Contains(plumbing, from) && !slices.Contains(plumbing, to) &&
			!under(to, "event", "component", "internal/inorder", "internal/positions")
	}},
	{"only its list and the packages in namedComponents import a built-in component", func(from, to string, ours bool) bool {
		return ours && isBuiltIn(to) && !isInternal(to) && !isList(from) && !slices.Contains(namedComponents[from], to)
	}},
	{"nothing internal imports the packages for embedding", func(from, to string, ours bool) bool {
		return ours && isInternal(from) && under(to, "agent", "config", "topology")
	}},
	{"the product imports nothing that is for tests", func(_, to string, ours bool) bool {
		return ours && under(to, forTests...)
	}},
	{"sarama is the only Kafka client", func(from, to string, _ bool) bool {
		return under(to, otherKafkaClients...) && (from != "internal/broker" || to != "github.com/twmb/franz-go/pkg/kfake")
	}},
}

func TestPackagesKeepTheImportRules(t *testing.T) {
	t.Parallel()
	imports := map[string][]string{}
	for _, p := range goList(t, "./...") {
		from := short(p.ImportPath)
		if under(from, forTests...) {
			continue
		}
		for _, to := range p.Imports {
			imports[from] = append(imports[from], short(to))
			for _, r := range importRules {
				if r.broken(from, short(to), isOurs(to)) {
					t.Errorf("%s imports %s, but %s", from, short(to), r.rule)
				}
			}
		}
	}
	for from, named := range namedComponents {
		for _, to := range named {
			if !slices.Contains(imports[from], to) {
				t.Errorf("%s does not import %s: take it out of namedComponents", from, to)
			}
		}
	}
}

// The files are read, and not listed, because an example may be a module of its own.
func TestExamplesImportNothingInternal(t *testing.T) {
	t.Parallel()
	found := 0
	must(t, filepath.WalkDir(filepath.Join(root, "examples"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		found++
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if to := strings.Trim(spec.Path.Value, `"`); isOurs(to) && isInternal(to) {
				t.Errorf("%s imports %s, which a copy of it could not", path, short(to))
			}
		}
		return nil
	}))
	if found == 0 {
		t.Error("no example was found")
	}
}

func TestAPluginDoesNotLinkTheEngineOrKafka(t *testing.T) {
	t.Parallel()
	for _, p := range goList(t, "./plugins", "./component/...") {
		for _, dep := range p.Deps {
			if isOurs(dep) && isBuiltIn(dep) || under(dep, "internal/config", "internal/monitor", "github.com/IBM/sarama") {
				t.Errorf("%s depends on %s", short(p.ImportPath), short(dep))
			}
		}
	}
}
