package e2e

import "testing"

func TestTheGraphInTheDocsIsWhatGraphPrints(t *testing.T) {
	t.Parallel()
	f, page := casesPage(t)
	wantText(t, page, "```mermaid\n"+f.command("millrace", "graph", "topology.yaml").run(0).stdout.String()+"```")
	wantText(t, f.command("millrace", "graph", "missing.yaml").run(2).stderr.String(), "missing.yaml: cannot read the file")
}

func TestGraphKeepsTextAsTextAndNeedsNoSecrets(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("agent.yaml", `
sources:
  end: {type: stdin, route: {rules: [{when: 'body == "<b>]"', channels: c}], default: c}}
channels: {c: {}}
sinks:
  hook: {type: http, channel: c, url: '${GRAPH_HOOK}', token: '${GRAPH_TOKEN}'}
`)
	wantText(t, f.command("millrace", "graph", "agent.yaml").run(0).stdout.String(),
		`n0(["end<br>stdin source"])`, `n1 -->|"body == #34;#60;b#62;#93;#34;"| n2`)
}
