package starter

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/beanrow/beanrow/config"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start writes the file in a folder with some others, and loads it as it is and with its suggestions switched on.
func start(t *testing.T, folder string, files map[string]string) *config.Config {
	t.Helper()
	dir := filepath.Join(t.TempDir(), folder)
	must(t, os.MkdirAll(dir, 0o700))
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	path := filepath.Join(dir, "workers.yaml")
	_, err := Write(path)
	must(t, err)
	load := func() *config.Config {
		loaded, err := config.Load(path, nil)
		must(t, err)
		if loaded.Warnings != nil {
			t.Error(loaded.Warnings)
		}
		return loaded
	}
	loaded := load()
	content, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, regexp.MustCompile(`(?m)^( *)# ( *[a-z_]+:)`).ReplaceAll(content, []byte("$1$2")), 0o600))
	load()
	return loaded
}

func TestNameComesFromTheProject(t *testing.T) {
	for folder, want := range map[string]string{
		"shop": "shop", "shop/current": "shop", "shop/releases/20250601120000": "shop", "example.com/html": "example.com",
		"My Café: v2": "my-café-v2", "null": "null", ".hidden": "hidden", "shop/+++": "shop",
		strings.Repeat("店", 80): strings.Repeat("店", 25),
	} {
		if got := start(t, folder, nil).Name; got != want {
			t.Errorf("%s gives %q, want %q", folder, got, want)
		}
	}
}

func TestModeFitsTheProject(t *testing.T) {
	for _, c := range []struct {
		files map[string]string
		want  config.Mode
	}{
		{nil, config.Exec},
		{map[string]string{"artisan": ""}, config.Laravel},
		{map[string]string{"artisan": "", ".env": "QUEUE_CONNECTION=redis\r\n"}, config.Laravel},
		{map[string]string{"artisan": "", ".env": "APP_NAME=a\nB=\"${APP_NAME}\"\nQUEUE_CONNECTION=database"}, config.Daemon},
	} {
		if got := start(t, "shop", c.files).Pools[0].Mode; got != c.want {
			t.Errorf("%v gives %s, want %s", c.files, got, c.want)
		}
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "workers.yaml")
	must(t, os.WriteFile(path, []byte("mine"), 0o600))
	_, err := Write(path)
	if content, _ := os.ReadFile(path); !errors.Is(err, fs.ErrExist) || string(content) != "mine" {
		t.Errorf("%v, and the file holds %q", err, content)
	}
}
