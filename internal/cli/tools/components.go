package tools

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/pluginhost"
	"github.com/millrace-io/millrace/internal/reference"
	"github.com/millrace-io/millrace/internal/settings"
	"github.com/millrace-io/millrace/internal/settings/layout"
)

func componentsCommand(catalog cli.Catalog) *cobra.Command {
	var file string
	var dirs, interpreter []string
	cmd := &cobra.Command{
		Use:   "components [NAME]",
		Short: "List the sources, processors, bolts and sinks, or explain one",
		Long: `Components lists what is built in, and the plugins in the plugin folders, each of which it starts
to ask. With a NAME, or the path of a plugin, it explains that one and its settings.`,
		Example: `  millrace components
  millrace components kafka
  millrace components -c agent.yaml
  millrace components ./bin/postgres`,
		Args: cobra.MaximumNArgs(1),
		RunE: cli.Action(func(cmd *cobra.Command, args []string) error {
			for _, dir := range dirs {
				if _, err := os.ReadDir(dir); err != nil {
					return daemon.Misconfigured(fmt.Errorf("--plugin-dir: %w", err))
				}
			}
			if len(dirs) == 0 {
				var err error
				if dirs, err = pluginDirs(file); err != nil {
					return daemon.Misconfigured(err)
				}
			}
			if len(args) == 0 {
				return listComponents(cmd.Context(), cmd.OutOrStdout(), catalog, dirs)
			}
			found, err := findComponents(cmd.Context(), catalog, dirs, interpreter, args[0])
			var pages []string
			for _, def := range found {
				pages = append(pages, reference.Text(def))
			}
			if err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), strings.Join(pages, "\n"))
			}
			return err
		}),
	}
	cmd.Flags().StringVarP(&file, "config", "c", "", "look for plugins where this configuration `FILE` does")
	cmd.Flags().StringArrayVar(&dirs, "plugin-dir", nil, "look for plugins in this `DIR` instead")
	cmd.Flags().StringArrayVar(&interpreter, "interpreter", nil, "the `PROGRAM` that runs the plugin NAME; repeat it for each argument")
	cmd.MarkFlagsMutuallyExclusive("config", "plugin-dir")
	return cmd
}

// pluginDirs reads plugin_dir alone, so that a file whose other settings are yet to be looked up will do.
func pluginDirs(path string) ([]string, error) {
	files, dir := []string{path}, filepath.Dir(path)
	if path == "" {
		files = nil
	} else if entries, err := os.ReadDir(path); err == nil {
		files, dir = nil, path
		for _, e := range entries {
			if ending := strings.ToLower(filepath.Ext(e.Name())); e.Name()[0] != '.' && (ending == ".yaml" || ending == ".yml") {
				files = append(files, filepath.Join(path, e.Name()))
			}
		}
	}
	root, _ := settings.Read([]byte("{}"), os.LookupEnv)
	for _, file := range files {
		text, err := ReadSettings(file)
		if err != nil {
			return nil, err
		}
		node, problems := settings.Read(text, os.LookupEnv)
		if node == nil {
			return nil, fmt.Errorf("%s:%d: %s", file, problems[0].Line, problems[0].Text)
		}
		if node.Locate("plugin_dir", settings.Place{}).Line > 0 {
			root = node
		}
	}
	dir, err := filepath.Abs(dir)
	var top layout.Plugins
	decoder := settings.Decoder{Dir: dir, Root: root}
	if decoder.DecodePart(root, settings.Scope{}, &top); len(decoder.Problems) > 0 {
		err = fmt.Errorf("%s: plugin_dir: %s", path, decoder.Problems[0].Text)
	}
	return top.PluginDir, err
}

func inspect(ctx context.Context, spec pluginhost.Spec) ([]component.Definition, error) {
	plugin, err := pluginhost.Inspect(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer plugin.Close()
	return plugin.Components, nil
}

func findComponents(ctx context.Context, catalog cli.Catalog, dirs, interpreter []string, name string) ([]component.Definition, error) {
	found := slices.DeleteFunc(slices.Clone(catalog), func(d component.Definition) bool { return d.Type != name })
	path, isPlugin := name, strings.Contains(name, "/")
	if !isPlugin {
		path, isPlugin = pluginhost.Find(dirs, name)
	}
	if isPlugin {
		path, err := filepath.Abs(path) // or it might be looked for in PATH
		if err != nil {
			return nil, err
		}
		more, err := inspect(ctx, pluginhost.Spec{Path: path, Interpreter: interpreter})
		if err != nil && len(found) == 0 {
			return nil, daemon.Misconfigured(err)
		}
		found = append(found, slices.DeleteFunc(more, func(d component.Definition) bool { return d.Type == name && hidden(catalog, d) })...)
	}
	if len(found) > 0 {
		return found, nil
	}
	var names []string
	for _, d := range catalog {
		names = append(names, d.Type)
	}
	for _, path := range pluginhost.List(dirs) {
		names = append(names, pluginhost.Spec{Path: path}.Name())
	}
	slices.Sort(names)
	return nil, daemon.Misconfigured(fmt.Errorf("there is no component %q %s; a plugin's path has a slash", name, settings.Suggest(name, slices.Compact(names))))
}

// hidden reports whether a plugin's name leads to a built-in component.
func hidden(catalog cli.Catalog, plugin component.Definition) bool {
	return slices.ContainsFunc(catalog, func(d component.Definition) bool { return d.Type == plugin.Type && d.Kind.Serves(plugin.Kind) })
}

func listComponents(ctx context.Context, out io.Writer, catalog cli.Catalog, dirs []string) error {
	type row struct{ kind, name, from, summary string }
	var rows []row
	for _, d := range catalog {
		rows = append(rows, row{string(d.Kind), d.Type, "built in", d.Summary})
	}
	paths := pluginhost.List(dirs)
	plugins := make([][]row, len(paths))
	var askers errgroup.Group
	askers.SetLimit(8)
	for i, path := range paths {
		askers.Go(func() error {
			path, err := filepath.Abs(path)
			if err != nil {
				return err
			}
			spec := pluginhost.Spec{Path: path, Timeout: 10 * time.Second}
			found, err := inspect(ctx, spec)
			if err != nil {
				plugins[i] = []row{{"broken", spec.Name(), "plugin", err.Error()}}
			}
			for _, d := range found {
				if hidden(catalog, d) {
					d.Summary = "The built-in one has this name, so use its path: " + path
				}
				plugins[i] = append(plugins[i], row{string(d.Kind), d.Type, "plugin", d.Summary})
			}
			return ctx.Err()
		})
	}
	if err := askers.Wait(); err != nil {
		return err
	}
	rows = append(rows, slices.Concat(plugins...)...)
	kinds := []string{"source", "processor", "bolt", "sink", "broken"}
	slices.SortStableFunc(rows, func(a, b row) int {
		return cmp.Or(slices.Index(kinds, a.kind)-slices.Index(kinds, b.kind), cmp.Compare(a.name, b.name))
	})
	table := newTable(out)
	fmt.Fprintln(table, "KIND\tNAME\tFROM\tWHAT IT DOES")
	for _, r := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", r.kind, reference.OneLine(r.name), r.from, reference.OneLine(r.summary))
	}
	return table.Flush()
}

// ReadSettings reads just enough of a file for package settings to tell that it is too large, since it may be endless.
func ReadSettings(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, settings.MaxFileSize+1))
}
