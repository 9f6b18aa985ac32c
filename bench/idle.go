package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const (
	idleFolders      = 100
	linesPerIdleFile = 10
)

type idleOptions struct {
	options
	files          int
	settle, window time.Duration
}

// A layout is a number of files, spread over a number of folders.
type layout struct{ files, folders int }

// idleResult is what a contender cost on one layout.
type idleResult struct {
	label string
	layout
	failed                    bool
	share                     float64 // of a core
	resident, anonymous, peak int64
}

// idle is the scenario that the package comment describes under Idle files.
func idle(ctx context.Context, args []string) ([]idleResult, error) {
	var o idleOptions
	flags := flag.NewFlagSet("idle", flag.ContinueOnError)
	flags.IntVar(&o.files, "files", 10_000, "files in the large runs; the small one has a tenth; 1 runs only the case of one file")
	flags.DurationVar(&o.settle, "settle", 5*time.Second, "time from the last line's arrival to the window")
	flags.DurationVar(&o.window, "window", 30*time.Second, "time over which the CPU is measured; a short one may miss a periodic scan")
	if err := o.parse(flags, args, "Follow files that nobody writes to, and compare the cost.", idlers); err != nil {
		return nil, err
	}
	if (o.files != 1 && o.files < 10*idleFolders) || o.window <= 0 || o.settle < 0 {
		return nil, fmt.Errorf("%w: -files must be 1 or at least %d, -window positive, and -settle not negative", errUsage, 10*idleFolders)
	}
	if err := passOnDescriptorLimit(); err != nil {
		return nil, err
	}
	layouts := []layout{{1, 1}}
	if o.files > 1 {
		layouts = []layout{{o.files / 10, idleFolders}, {o.files, idleFolders}, {o.files, 1}, {1, 1}}
	}
	var results []idleResult
	err := o.stage(ctx, func(kafka *cluster) error {
		for _, c := range o.contenders {
			for _, l := range layouts {
				log.Printf("%s: %d files in %d folder(s)", c.name, l.files, l.folders)
				r, err := o.trial(ctx, kafka, c, l)
				r.label, r.layout, r.failed = c.label, l, err != nil
				if err := c.excuse(ctx, err); err != nil {
					return err
				}
				results = append(results, r)
			}
		}
		fmt.Printf("Files of %d lines, all shipped; a window of %v; %d cores; times are against the contender's first row\n\n",
			linesPerIdleFile, o.window, runtime.NumCPU())
		_, err := fmt.Print(idleTable(results))
		return err
	})
	return results, err
}

// passOnDescriptorLimit lets children have the limit that Go has raised for this process, and would
// otherwise lower again for them. rsyslog needs two descriptors for each file.
func passOnDescriptorLimit() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
}

func (o *idleOptions) trial(ctx context.Context, kafka *cluster, c contender, l layout) (r idleResult, err error) {
	root := filepath.Join(o.dir, "logs")
	defer func() { err = errors.Join(err, os.RemoveAll(root)) }()
	last, err := l.write(root)
	if err != nil {
		return r, err
	}
	lines := int64(l.files) * linesPerIdleFile
	j := job{Dir: o.dir, File: filepath.Join(root, "*", "*.log"), Lines: lines + 1}
	err = follow(ctx, kafka, c, j, func(ctx context.Context, f follower) (err error) {
		if err := f.awaitRecords(ctx, lines); err != nil {
			return err
		}
		if err := sleep(ctx, o.settle); err != nil {
			return err
		}
		if r.share, err = f.shareOfCore(func() error { return sleep(ctx, o.window) }); err != nil {
			return err
		}
		pid := f.cmd.Process.Pid
		r.resident, r.anonymous, r.peak = residentMemory(pid), anonymousMemory(pid), peakMemory(pid)

		// Doing nothing is cheap for one that has stopped looking, too.
		file, err := os.OpenFile(last, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		_, err = file.WriteString("one more line\n")
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		return f.awaitRecords(ctx, lines+1)
	})
	return r, err
}

// write writes the files under root, and returns the path of the last.
func (l layout) write(root string) (path string, err error) {
	access, anHourAgo := newAccessLog(), time.Now().Add(-time.Hour)
	var text []byte
	for i := range l.files {
		text = text[:0]
		for range linesPerIdleFile {
			text = access.Append(text)
		}
		path = filepath.Join(root, fmt.Sprint("service", i%l.folders), fmt.Sprintf("access%d.log", i))
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600), os.Chtimes(path, anHourAgo, anHourAgo))
		if err != nil {
			return "", err
		}
	}
	return path, nil
}

// idleTable compares each row with its contender's first.
func idleTable(results []idleResult) string {
	const row = "| %-16s | %6v | %7v | %11s | %6s | %12s | %6s | %13s | %8s |\n"
	var out strings.Builder
	fmt.Fprintf(&out, row, "Idle files", "Files", "Folders", "% of a core", "Times", "Resident MiB", "Times", "Anonymous MiB", "Peak MiB")
	out.WriteString("|------------------|-------:|--------:|------------:|-------:|-------------:|-------:|--------------:|---------:|\n")
	var first idleResult
	growth := func(value, base float64) string {
		if first.failed || base == 0 {
			return "-"
		}
		return fmt.Sprintf("%.1f", value/base)
	}
	for _, r := range results {
		if r.label != first.label {
			first = r
		}
		if r.failed {
			fmt.Fprintf(&out, row, r.label, r.files, r.folders, "failed", "-", "-", "-", "-", "-")
			continue
		}
		fmt.Fprintf(&out, row, r.label, r.files, r.folders, fmt.Sprintf("%.2f", 100*r.share), growth(r.share, first.share),
			fmt.Sprint(r.resident/mebibyte), growth(float64(r.resident), float64(first.resident)), fmt.Sprint(r.anonymous/mebibyte), fmt.Sprint(r.peak/mebibyte))
	}
	return out.String()
}
