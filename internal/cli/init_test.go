package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// transcript runs a command in this process, and returns its output, and then its warnings and its error.
func transcript(args ...string) (output, complaints string) {
	var stdout, stderr strings.Builder
	root := Root()
	root.SetArgs(args)
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	if err := root.Execute(); err != nil {
		fmt.Fprint(&stderr, err)
	}
	return stdout.String(), stderr.String()
}

func TestInitWritesAValidFileOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, step := range []struct{ line, output, complaint string }{
		{"init", "beanrow put hello world", ""},
		{"check", "is valid: 1 pool", ""},
		{"init", "", "workers.yaml already exists"},
		{"init -c other.yaml", `"beanrow run -c other.yaml"`, ""},
		{"init -c other.conf", "", "would be read as a supervisord file"},
	} {
		output, complaints := transcript(strings.Fields(step.line)...)
		if !strings.Contains(output, step.output) || !strings.Contains(complaints, step.complaint) ||
			step.complaint == "" && complaints != "" {
			t.Errorf("%s prints %q and complains %q", step.line, output, complaints)
		}
	}
}

func TestImportKeepsWarningsOutOfTheFile(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("old", []byte("[program:a]\ncommand=sleep 1\nnumproc=2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	document, complaints := transcript("import", "old")
	if !strings.Contains(complaints, `warning: old:3: unknown option "numproc"`) {
		t.Errorf("import complains %q", complaints)
	}
	if err := os.WriteFile(defaultFile, []byte(document), 0o600); err != nil {
		t.Fatal(err)
	}
	if output, complaints := transcript("check"); !strings.Contains(output, "is valid: 1 pool") || complaints != "" {
		t.Errorf("check prints %q and complains %q about\n%s", output, complaints, document)
	}
}

func TestSchemaPrintsTheCommittedCopy(t *testing.T) {
	committed, err := os.ReadFile("../../docs/workers.schema.json")
	if output, complaints := transcript("schema"); err != nil || output != string(committed) {
		t.Errorf("the two differ: %v %s", err, complaints)
	}
}
