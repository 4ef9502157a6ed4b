package supervisord

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/testenv"
)

// sample returns a file of an optional collection that stands beside the checkout.
func sample(t *testing.T, name string) string {
	t.Helper()
	path, _ := filepath.Abs(filepath.Join("../../../shared/supervisord", name))
	if _, err := os.Stat(path); err != nil {
		t.Skip(err)
	}
	return path
}

func counts(c *config.Config) (list []int) {
	for _, pool := range c.Pools {
		list = append(list, pool.Numprocs.Max)
	}
	return list
}

func TestTutorialSampleLoadsWithoutProcessNames(t *testing.T) {
	equal(t, counts(load(t, sample(t, "tutorial.conf"))), []int{3, 2, 1})
}

func TestHostedSampleGetsLaravelModeAndALongerStop(t *testing.T) {
	path := sample(t, "hosted.conf")
	equal(t, counts(load(t, path)), []int{4})
	document, _, err := Import(path)
	equal(t, err, nil)
	contains(t, string(document), "mode: laravel", "stop_timeout: 305s")
}

func TestContainerSampleMeansWhatItMeansToSupervisord(t *testing.T) {
	t.Setenv("MAILERS", "2")
	path := sample(t, "container.conf")
	loaded := load(t, path)
	equal(t, counts(loaded), []int{1, 1, 2, 1})
	contains(t, config.Problems(loaded.Warnings).Error(),
		`container.conf:17: unknown option "startreties"`, "container.conf:38: [eventlistener:on-fatal] is ignored")
	want := inStartOrder(reference(t, path)[0])
	equal(t, inStartOrder(processes(loaded)), want)
	equal(t, inStartOrder(processes(imported(t, path))), want)
}

func TestPastedSampleIsRefused(t *testing.T) {
	_, err := Load(sample(t, "pasted.conf"), nil)
	contains(t, fmt.Sprint(err), "pasted.conf:5: expected name=value")
}

func TestEachOptionInSupervisordsOwnSampleIsKnown(t *testing.T) {
	text, err := exec.CommandContext(t.Context(), testenv.Need(t, "echo_supervisord_conf")).Output()
	equal(t, err, nil)
	uncommented := regexp.MustCompile(`(?m)^;(\[|\w+ ?=)`).ReplaceAllString(string(text), "$1")
	loaded := load(t, file(t, strings.ReplaceAll(uncommented, "progname1,progname2", "theprogramname")))
	equal(t, counts(loaded), []int{1})
	unknown := func(p config.Problem) bool { return strings.Contains(p.Message, "unknown") }
	if slices.ContainsFunc(loaded.Warnings, unknown) {
		t.Error(config.Problems(loaded.Warnings))
	}
}
