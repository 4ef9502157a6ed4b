package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// row is one comparison. Each side does one whole run in a fresh trial and returns its figure.
type row struct {
	name   string // group/case/size, for -rows
	peer   string
	unit   string
	cost   bool    // less is better, as with a time or a size
	ratio  float64 // the target: how many times as good as the peer
	under  float64 // or, for a cost, a fixed bound
	ours   func(*trial) float64
	theirs func(*trial) float64
}

// samples are the figures of one side of a row.
type samples []float64

// quantile returns the figure that a share q of the samples lie below.
func (s samples) quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s))
	position := q * float64(len(s)-1)
	below := int(position)
	above := min(below+1, len(s)-1)
	return sorted[below] + (sorted[above]-sorted[below])*(position-float64(below))
}

func (s samples) median() float64 {
	return s.quantile(0.5)
}

func (s samples) String() string {
	return fmt.Sprintf("%s (%s to %s)", figure(s.median()), figure(slices.Min(s)), figure(slices.Max(s)))
}

func figure(value float64) string {
	if value < 100 {
		return fmt.Sprintf("%.3g", value)
	}
	return humanize.Comma(int64(value))
}

type result struct {
	row          row
	ours, theirs samples
}

// measure alternates the sides, so that a change in the machine's load hits both.
func (r row) measure(ctx context.Context, s settings) (result, error) {
	measured := result{row: r}
	for range s.runs {
		ours, err := try(ctx, s, r.ours)
		if err != nil {
			return measured, fmt.Errorf("beanrow: %w", err)
		}
		theirs, err := try(ctx, s, r.theirs)
		if err != nil {
			return measured, fmt.Errorf("%s: %w", r.peer, err)
		}
		measured.ours, measured.theirs = append(measured.ours, ours), append(measured.theirs, theirs)
	}
	return measured, nil
}

// ratio is above 1 where beanrow is the better.
func (r result) ratio() float64 {
	if r.row.cost {
		return r.theirs.median() / r.ours.median()
	}
	return r.ours.median() / r.theirs.median()
}

func (r result) target() string {
	if r.row.ratio == 0 && r.row.under == 0 {
		return "none"
	}
	text, met := fmt.Sprintf("%gx", r.row.ratio), r.ratio() >= r.row.ratio
	if r.row.under > 0 {
		text, met = fmt.Sprintf("under %g", r.row.under), r.ours.median() < r.row.under
	}
	if met {
		return text + ": met"
	}
	return text + ": MISSED"
}

func printTable(w io.Writer, results []result) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ROW\tUNIT\tBEANROW: MEDIAN (RANGE)\tPEER\tPEER: MEDIAN (RANGE)\tRATIO\tTARGET")
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%s\t%v\t%s\t%v\t%.2fx\t%s\n",
			r.row.name, r.row.unit, r.ours, r.row.peer, r.theirs, r.ratio(), r.target())
	}
	_ = table.Flush()
}
