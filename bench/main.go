// Command bench measures the built beanrow beside the programs that it replaces. Each row runs both in turns, checks
// that every job was really done, and reports the medians with their spread, the ratio and the target.
//
// To add rows, write a file with a function that returns them, and name it in allRows.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
)

func allRows() []row {
	return slices.Concat(
		streamRows(),
		laravelRows(),
		execRows(),
		wideRows(),
		pickupRows(),
		supervisorRows(),
		restartRows(),
		scaleRows(),
		tcpRows(),
		dashboardRows(),
		commandRows(),
		poolRows(),
	)
}

// headline selects the rows that have a set target. The others take longer still.
const headline = `^(stream|laravel|exec|pickup|supervisor|scale|tcp/(put|work|memory|restart))`

// settings are the command's flags.
type settings struct {
	beanrow string
	rows    string
	runs    int
	quick   bool
	list    bool
}

func main() {
	var s settings
	flag.StringVar(&s.beanrow, "beanrow", "bin/beanrow", "`path` of the binary to measure")
	flag.StringVar(&s.rows, "rows", headline, "run only the rows whose names match this `regexp`")
	flag.IntVar(&s.runs, "runs", 5, "how many `times` to measure each side of a row")
	flag.BoolVar(&s.quick, "quick", false, "use a tenth of the work, for a rough figure")
	flag.BoolVar(&s.list, "list", false, "print the names of the rows and exit")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings) error {
	wanted, err := regexp.Compile(s.rows)
	if err != nil {
		return fmt.Errorf("-rows: %w", err)
	}
	rows := slices.DeleteFunc(allRows(), func(r row) bool { return !wanted.MatchString(r.name) })
	switch {
	case len(rows) == 0:
		return fmt.Errorf("no row matches %q; -list prints their names", s.rows)
	case s.runs < 1:
		return fmt.Errorf("-runs must be at least 1, not %d", s.runs)
	case s.list:
		for _, r := range rows {
			fmt.Println(r.name)
		}
		return nil
	}
	if s.beanrow, err = filepath.Abs(s.beanrow); err != nil {
		return err
	}

	var results []result
	defer func() { printTable(os.Stdout, results) }() // the rows before a failure are still worth having
	for _, r := range rows {
		fmt.Fprintln(os.Stderr, "measuring", r.name)
		measured, err := r.measure(ctx, s)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		results = append(results, measured)
	}
	return nil
}
