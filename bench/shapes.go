package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const manyFiles = 1000

// A shape is a kind of input.
type shape struct {
	label string
	lines int64
	width int // of each line, or 0 for the access log's own
	files int
	keyed bool
	alone bool // kcat sits it out
}

// shapesOf begins with the shape that the others vary, and ends with ten times that.
func shapesOf(lines int64) []shape {
	return []shape{
		{label: "One file, unkeyed", lines: lines, files: 1},
		{label: "100-byte lines", lines: lines, width: 100, files: 1},
		{label: "2 KB lines", lines: lines / 10, width: 2000, files: 1},
		{label: "1,000 files", lines: lines, files: manyFiles},
		{label: "Keyed by client", lines: lines, files: 1, keyed: true},
		{label: "Ten times the input", lines: 10 * lines, files: 1, alone: true},
	}
}

type shapeResult struct {
	shape
	results []result
}

// shapes is the scenario that the package comment describes under Shapes.
func shapes(ctx context.Context, args []string) ([]shapeResult, error) {
	o := shipOptions{codec: defaultCodec}
	flags := flag.NewFlagSet("shapes", flag.ContinueOnError)
	flags.Int64Var(&o.lines, "lines", 2_000_000, "lines in a log; all the logs take 2,500 bytes for each, under $TMPDIR")
	flags.IntVar(&o.runs, "runs", 3, "runs of each contender on each shape")
	from, err := choose(shippers, "floor,millrace,"+yardstick)
	if err == nil {
		err = o.parse(flags, args, "Ship short and long lines, many files, keyed lines and ten times the input, and compare the cost.", from)
	}
	if err != nil {
		return nil, err
	}
	if o.lines < manyFiles || o.runs < 1 {
		return nil, fmt.Errorf("%w: -lines must be at least %d, and -runs at least 1", errUsage, manyFiles)
	}
	var rows []shapeResult
	err = o.stage(ctx, func(kafka *cluster) error {
		if rows, err = o.shipShapes(ctx, kafka); err != nil {
			return err
		}
		fmt.Printf("%s, acks=all, idempotent, %d partitions; %d cores; medians of %d run(s); rates are M lines per CPU-second\n\n",
			o.codec, partitions, runtime.NumCPU(), o.runs)
		_, err := fmt.Printf("%s\nTen times the input takes Millrace %s times the CPU and %s times the memory.\n",
			shapesTable(rows), cell(tenfold(rows, result.cpuSeconds)), cell(tenfold(rows, result.peakMiB)))
		return err
	})
	return rows, err
}

// shipShapes has the shapes take turns too, as they are compared with each other.
func (o *shipOptions) shipShapes(ctx context.Context, kafka *cluster) (rows []shapeResult, err error) {
	var jobs []job
	for i, s := range shapesOf(o.lines) {
		j, contenders := job{Lines: s.lines, Codec: o.codec, Keyed: s.keyed}, o.contenders
		if j.File, err = s.write(filepath.Join(o.dir, fmt.Sprint("logs", i))); err != nil {
			return nil, err
		}
		if s.alone {
			contenders = without(contenders, yardstick)
		}
		jobs, rows = append(jobs, j), append(rows, shapeResult{s, resultsOf(contenders)})
	}
	for round := range o.runs {
		for i, row := range rows {
			log.Print(row.label)
			if err := o.playRound(ctx, kafka, jobs[i], round, row.results); err != nil {
				return nil, fmt.Errorf("%s: %w", row.label, err)
			}
		}
	}
	return rows, nil
}

// write writes the files into a new folder, and returns the path of the only one or a pattern for them all.
func (s shape) write(dir string) (path string, err error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	access := newAccessLog()
	next := access.Append
	if s.width > 0 {
		// Joining lines keeps their variety, where padding would compress to nothing.
		next = func(line []byte) []byte {
			for len(line) < s.width {
				line = access.Append(line)
				line[len(line)-1] = ' '
			}
			return append(line[:s.width-1], '\n')
		}
	}
	for i, files := int64(0), int64(s.files); i < files; i++ {
		path = filepath.Join(dir, fmt.Sprintf("access%d.log", i))
		if _, err := writeLines(path, (s.lines+i)/files, next); err != nil {
			return "", err
		}
	}
	if s.files > 1 {
		path = filepath.Join(dir, "*.log")
	}
	return path, nil
}

// tenfold returns how a measure of Millrace grows with ten times the input, or NaN if that did not run.
func tenfold(rows []shapeResult, of func(result) float64) float64 {
	large := slices.IndexFunc(rows, func(r shapeResult) bool { return r.lines == 10*rows[0].lines })
	if large < 0 {
		return math.NaN()
	}
	return figure(rows[large].results, "millrace", of) / figure(rows[0].results, "millrace", of)
}

func shapesTable(rows []shapeResult) string {
	const row = "| %-19s | %9v | %5s | %8s | %5s | %10s | %14s | %17s | %13s |\n"
	var out strings.Builder
	fmt.Fprintf(&out, row, "Shape", "Lines", "Floor", "Millrace", "kcat", "Times kcat", "Millrace CPU s", "Millrace peak MiB", "kcat peak MiB")
	out.WriteString("|---------------------|----------:|------:|---------:|------:|-----------:|---------------:|------------------:|--------------:|\n")
	for _, r := range rows {
		show := func(name string, of func(result) float64) string { return cell(figure(r.results, name, of)) }
		fmt.Fprintf(&out, row, r.label, r.lines, show("floor", result.rate), show("millrace", result.rate), show(yardstick, result.rate),
			cell(times(r.results, "millrace", yardstick)), show("millrace", result.cpuSeconds), show("millrace", result.peakMiB), show(yardstick, result.peakMiB))
	}
	return out.String()
}
