package agentcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/cli/tools"
	"github.com/millrace-io/millrace/internal/conformance"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/pluginhost"
	"github.com/millrace-io/millrace/internal/reference"
)

// verification is one run of plugin verify.
type verification struct {
	spec                         pluginhost.Spec
	kit                          conformance.Case
	kind, settingsFile, readBack string
	out                          io.Writer
	kept, broken, skipped        int
}

func pluginVerifyCommand() *cobra.Command {
	var v verification
	cmd := &cobra.Command{
		Use:   "verify PATH",
		Short: "Check that a plugin keeps the rules, by sending test events through it",
		Long: `Verify runs the conformance kit against a plugin in any language. It really runs it: a sink
delivers thousands of test events, some of them binary or huge, and a source's input is read,
acknowledged and thrown away. Give it settings that lead to nothing that matters.

The settings are the plugin's own, without type. In them, ${DIR} is a new folder for each check.
Exit status: 0 no rule is broken, 1 one is, 2 wrong usage or settings.`,
		Example: `  millrace plugin verify ./mysink --settings 'path: ${DIR}/out' --read-back out
  millrace plugin verify sink.py --interpreter .venv/bin/python --settings-file test.yaml`,
		Args: oneArgument("the plugin's file"),
		RunE: cli.Action(func(cmd *cobra.Command, args []string) error {
			if err := v.prepare(args[0]); err != nil {
				return daemon.Misconfigured(err)
			}
			v.out = cmd.OutOrStdout()
			return v.run(cmd.Context())
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&v.kit.Settings, "settings", "", "the plugin's settings, as `YAML`")
	flags.StringVar(&v.settingsFile, "settings-file", "", "a YAML `FILE` with them")
	flags.StringVar(&v.kind, "kind", "", "the `KIND` of component to check, in a plugin that has several")
	flags.StringArrayVar(&v.kit.Samples, "sample", nil, "a `BODY` that it understands, with {id} for a unique word; may be repeated")
	flags.StringVar(&v.readBack, "read-back", "", "look for a sink's events in the files that match this `PATTERN`, which starts at ${DIR}")
	flags.StringArrayVar(&v.spec.Interpreter, "interpreter", nil, "the `PROGRAM` that runs the plugin; repeat it for each argument")
	flags.StringArrayVar(&v.spec.Env, "env", nil, "`NAME=VALUE` for its environment, or NAME to pass that on; may be repeated")
	flags.DurationVar(&v.spec.Timeout, "timeout", pluginhost.DefaultTimeout, "how long it may take to start, or over one batch")
	cmd.MarkFlagsMutuallyExclusive("settings", "settings-file")
	return cmd
}

func (v *verification) prepare(path string) (err error) {
	if v.spec.Timeout <= 0 {
		return errors.New("--timeout must be above 0, like 30s")
	}
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return fmt.Errorf("%s is not a file: name the plugin's executable, once it is built", path)
	}
	if v.spec.Path, err = filepath.Abs(path); err != nil {
		return err
	}
	for i, variable := range v.spec.Env {
		if !strings.Contains(variable, "=") {
			v.spec.Env[i] += "=" + os.Getenv(variable)
		}
	}
	if v.settingsFile != "" {
		text, err := tools.ReadSettings(v.settingsFile)
		if err != nil {
			return err
		}
		v.kit.Settings = string(text)
	}
	if _, err := filepath.Match(v.readBack, ""); err != nil {
		return fmt.Errorf("--read-back: %w", err)
	} else if v.readBack != "" {
		v.kit.ReadBack = v.readFiles
	}
	// The host's own timeout comes first, since it says more.
	v.kit.Patience = 2 * v.spec.Timeout
	v.kit.Dir, err = filepath.Abs(filepath.Dir(v.settingsFile))
	return err
}

func (v *verification) readFiles(_ context.Context, dir string) (string, error) {
	pattern := v.readBack
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(dir, pattern)
	}
	paths, err := filepath.Glob(pattern)
	var all strings.Builder
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		all.Write(text)
	}
	return all.String(), err
}

func (v *verification) run(ctx context.Context) error {
	fmt.Fprintf(v.out, "Verifying %s. This runs it, and sends test events through it.\n\n", v.spec.Path)
	plugin, err := pluginhost.Inspect(ctx, v.spec)
	if v.report(conformance.Result{Rule: "starts, shakes hands and lists its components", Err: err}); err != nil {
		return v.sumUp()
	}
	defer plugin.Close()
	if v.kit.Definition, err = v.choose(plugin.Components); err != nil {
		return daemon.Misconfigured(err)
	}
	for _, r := range processRules {
		err := checkProcess(ctx, v.spec, r.check)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		v.report(conformance.Result{Rule: r.text, Err: err})
	}
	v.kit.Configure = func(ctx context.Context, settings any) (component.Configured, error) {
		return plugin.Configure(ctx, v.kit.Definition.Kind, settings)
	}
	if err := conformance.Check(ctx, v.kit, v.report); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return daemon.Misconfigured(fmt.Errorf("%w\nGive its settings with --settings or --settings-file. 'millrace components %s' explains them", err, v.spec.Path))
	}
	return v.sumUp()
}

func (v *verification) choose(components []component.Definition) (component.Definition, error) {
	var kinds []string
	for _, d := range components {
		kinds = append(kinds, string(d.Kind))
	}
	if len(kinds) == 1 {
		v.kind = cmp.Or(v.kind, kinds[0])
	}
	i := slices.Index(kinds, v.kind)
	switch {
	case i < 0:
		return component.Definition{}, fmt.Errorf("choose with --kind from what the plugin has: %s", strings.Join(kinds, ", "))
	case v.readBack != "" && components[i].Kind != component.KindSink:
		return component.Definition{}, fmt.Errorf("--read-back is for a sink, and this is a %s", v.kind)
	}
	return components[i], nil
}

func (v *verification) report(r conformance.Result) {
	switch {
	case r.Err != nil:
		v.broken++
		fmt.Fprintf(v.out, "FAIL  %s\n", r.Rule)
		for line := range strings.Lines(r.Err.Error()) {
			fmt.Fprintf(v.out, "        %s\n", reference.OneLine(line))
		}
	case r.Skipped != "":
		v.skipped++
		fmt.Fprintf(v.out, "skip  %s: %s\n", r.Rule, r.Skipped)
	default:
		v.kept++
		fmt.Fprintf(v.out, "ok    %s\n", r.Rule)
	}
}

func (v *verification) sumUp() error {
	fmt.Fprintf(v.out, "\nRules: %d kept, %d broken, %d not checked.\n", v.kept, v.broken, v.skipped)
	if v.broken > 0 {
		return errors.New("the plugin does not keep the rules")
	}
	return nil
}
