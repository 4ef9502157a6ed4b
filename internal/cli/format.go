package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/logs"
)

// duration is a flag that is written as in workers.yaml.
type duration time.Duration

func (*duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	parsed, err := config.ParseDuration(text)
	*d = duration(parsed)
	return err
}

func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(inertJSON{w})
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// inertJSON escapes the characters that JSON allows and a terminal obeys. Each write must be whole characters.
type inertJSON struct{ io.Writer }

func (w inertJSON) Write(text []byte) (int, error) {
	if !slices.ContainsFunc(text, func(b byte) bool { return b > '~' }) {
		return w.Writer.Write(text)
	}
	live := func(r rune) bool { return r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) }
	inert, rest := []byte(nil), text
	for i := bytes.IndexFunc(rest, live); i >= 0; i = bytes.IndexFunc(rest, live) {
		r, size := utf8.DecodeRune(rest[i:])
		inert, rest = fmt.Appendf(append(inert, rest[:i]...), `\u%04x`, r), rest[i+size:]
	}
	if inert != nil {
		rest = append(inert, rest...)
	}
	_, err := w.Writer.Write(rest)
	return len(text), err
}

// table prints aligned columns. Its cells may hold any text.
type table struct{ writer *tabwriter.Writer }

func newTable(w io.Writer, headings ...any) table {
	t := table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	t.row(headings...)
	return t
}

var cellEscapes = strings.NewReplacer("\n", `\n`, "\t", `\t`)

func (t table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if texts[i] = cellEscapes.Replace(logs.Escape(fmt.Sprint(cell))); texts[i] == "" {
			texts[i] = "-"
		}
	}
	fmt.Fprintln(t.writer, strings.Join(texts, "\t"))
}

func (t table) end() { _ = t.writer.Flush() }

// roughly writes a number of seconds in its two largest units.
func roughly(seconds float64) string {
	switch whole := int(seconds); {
	case seconds < 10:
		return fmt.Sprintf("%.1fs", seconds)
	case whole < 60:
		return fmt.Sprintf("%ds", whole)
	case whole < 3600:
		return fmt.Sprintf("%dm%02ds", whole/60, whole%60)
	case whole < 86400:
		return fmt.Sprintf("%dh%02dm", whole/3600, whole/60%60)
	default:
		return fmt.Sprintf("%dd%02dh", whole/86400, whole/3600%24)
	}
}

func addJSONFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

func warn(cmd *cobra.Command, text string) {
	fmt.Fprintln(cmd.ErrOrStderr(), "warning:", logs.Escape(text))
}

func comma(n int) string { return humanize.Comma(int64(n)) }

func countOfJobs(n int) string { return comma(n) + " " + english.PluralWord(n, "job", "") }
