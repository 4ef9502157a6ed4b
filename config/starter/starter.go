// Package starter writes a project's first workers.yaml.
package starter

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/beanrow/beanrow/config"
)

// bodies has the rest of the file for each mode.
//
//go:embed *.yaml
var bodies embed.FS

const head = `# Check this file with "beanrow check", and start it with "beanrow run".
name: %q # names the state directory, so keep it once there are jobs

`

// Project is what the file was fitted to.
type Project struct {
	Name string
	Mode config.Mode // Exec, unless the project is a Laravel app
}

// Write creates a file for the project in its folder. The error matches fs.ErrExist where there is one already.
func Write(path string) (Project, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Project{}, err
	}
	project := Project{Name: name(dir), Mode: mode(dir)}
	body, err := bodies.ReadFile(string(project.Mode) + ".yaml")
	if err != nil {
		return Project{}, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return Project{}, err
	}
	_, err = fmt.Fprintf(file, head+"%s", project.Name, body)
	if err := errors.Join(err, file.Close()); err != nil {
		return Project{}, errors.Join(err, os.Remove(path))
	}
	return project, nil
}

var (
	// common matches the folders that many projects on one host would share, or that change with each deploy.
	common   = regexp.MustCompile(`^(current|releases?|[\d_.-]*|app|src|config|deploy|html|public_html|htdocs|httpdocs)$`)
	unusable = regexp.MustCompile(`[^\pL\pM\pN_.]+`)
)

// name returns the nearest folder that says which project this is. Package files are no help: most Laravel apps
// still call themselves laravel/laravel.
func name(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		const longest = 25 // letters, each of up to four bytes
		letters := []rune(unusable.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "-"))
		if name := strings.Trim(string(letters[:min(len(letters), longest)]), "-."); !common.MatchString(name) {
			return name
		}
	}
	return "app"
}

// mode returns Laravel for an app whose jobs beanrow can fetch, and Daemon for one whose workers must fetch their own.
func mode(dir string) config.Mode {
	if info, err := os.Stat(filepath.Join(dir, "artisan")); err != nil || info.IsDir() {
		return config.Exec
	}
	// Where .env does not tell, the comment in the file leaves the choice to its reader.
	env, _ := config.Process{EnvFiles: []string{filepath.Join(dir, ".env")}}.ReadEnvFiles()
	switch env["QUEUE_CONNECTION"] {
	case "database", "sqs", "sync":
		return config.Daemon
	}
	return config.Laravel
}
