package e2e

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/beanrow/beanrow/internal/testenv"
)

// tool runs a program that must succeed, with no limit on its time, because some of them compile.
func (s *site) tool(env []string, program string, args ...string) string {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), testenv.Need(s, program), args...)
	cmd.Env = slices.Concat(os.Environ(), env)
	return strings.TrimSpace(s.wantCode(finish(cmd), 0).stdout)
}

// newcomer is a user who is not root, in a project folder, with nothing in the environment but a home and a PATH.
type newcomer struct {
	*site
	program string
	user    *syscall.Credential
}

func (s *site) newcomer(program string) newcomer {
	n := newcomer{site: s, program: program}
	s.check(os.MkdirAll(s.path("home/shop"), 0o755))
	if os.Geteuid() == 0 {
		n.user = &syscall.Credential{Uid: 65534, Gid: 65534}
		s.check(os.Chmod(filepath.Dir(s.dir), 0o755))
		s.tool(nil, "chown", "-R", "65534:65534", s.path("home"))
	}
	return n
}

func (n newcomer) types(args ...string) *exec.Cmd {
	cmd := n.command(n.program, args...)
	cmd.Dir, cmd.SysProcAttr = n.path("home/shop"), &syscall.SysProcAttr{Credential: n.user}
	cmd.Env = []string{"HOME=" + n.path("home"), "PATH=/usr/bin:/bin", "BEANROW_QUEUE_LISTEN=" + n.addr}
	return cmd
}

// followsTheReadme leaves one job, with the body "later", waiting in the queue.
func (n newcomer) followsTheReadme() {
	n.wantCode(finish(n.types("init")), 0)
	beanrow := n.spawn(n.types("run"))
	n.await("beanrow is healthy", func() bool { return finish(n.types("health")).code == 0 })
	n.wantCode(finish(n.types("put", "hello", "world")), 0)
	beanrow.awaitLog("hello, world", n.path("home/.local/state/beanrow/shop"))
	n.wantCode(finish(n.types("status")), 0, "hello")
	n.wantCode(finish(n.types("restart")), 0)
	n.wantCode(finish(n.types("pause")), 0)
	n.wantCode(finish(n.types("put", "hello", "later")), 0)
	n.wantCode(finish(n.types("shutdown")), 0)
	beanrow.wait(0)
}

// Compiling takes all cores, so this runs before the tests that have leases to keep. Its parts share one build.
func TestInstall(t *testing.T) {
	t.Run("from the package", func(t *testing.T) { installThePackage(newSerialSite(t)) })
	t.Run("from git", func(t *testing.T) { installFromGit(newSerialSite(t)) })
}

func installThePackage(s *site) {
	testenv.Need(s, "dpkg")
	s.tool(nil, "../packaging/dist", s.path("dist"), "linux/"+runtime.GOARCH)
	only := func(pattern string) string {
		paths, _ := filepath.Glob(s.path(pattern))
		if len(paths) != 1 {
			s.Fatalf("%s matches %q", pattern, paths)
		}
		return paths[0]
	}
	s.write("root/var/lib/dpkg/status", "")
	dpkg := func(args ...string) {
		s.tool([]string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}, "dpkg", append([]string{"--root", s.path("root"),
			"--log", s.path("dpkg.log"), "--force-script-chrootless", "--force-not-root"}, args...)...)
	}
	dpkg("--install", only("dist/*.deb"))

	inArchive, inRPM := s.tool(nil, "tar", "tzf", only("dist/*.tar.gz")), s.read("dist/"+filepath.Base(only("dist/*.rpm")))
	for _, file := range []string{
		"usr/bin/beanrow", "usr/lib/systemd/system/beanrow.service", "etc/beanrow/workers.yaml",
		"usr/share/man/man1/beanrow-restart.1.gz", "usr/share/bash-completion/completions/beanrow",
		"usr/share/zsh/vendor-completions/_beanrow", "usr/share/fish/vendor_completions.d/beanrow.fish",
	} {
		only("root/" + file)
		s.wantText(inArchive, filepath.Base(file))
		s.wantText(inRPM, filepath.Base(file)) // its header lists the names uncompressed
	}
	s.wantText(s.read("root/usr/share/doc/beanrow/NOTICES"), "spf13/cobra", "preact", "uplot", "Apache License")
	program, err := elf.Open(s.path("root/usr/bin/beanrow"))
	s.check(err)
	defer program.Close()
	if libraries, _ := program.ImportedLibraries(); len(libraries) > 0 {
		s.Errorf("the binary needs %q", libraries)
	}

	user := s.newcomer(s.path("root/usr/bin/beanrow"))
	user.followsTheReadme()

	s.check(os.MkdirAll(s.path("root/var/lib/beanrow"), 0o755))
	queue, system := s.path("home/.local/state/beanrow/shop"), s.path("root/var/lib/beanrow/system")
	s.check(os.Rename(queue, system))
	s.write("root/etc/beanrow/workers.yaml", "# edited\n")
	dpkg("--install", only("dist/*.deb"))
	s.wantLines("root/etc/beanrow/workers.yaml", "# edited")
	dpkg("--purge", "beanrow")
	dpkg("--install", only("dist/*.deb"))
	s.wantCode(finish(user.types("run", "--until-empty", "--state-dir", system)), 0, "hello, later")
}

func installFromGit(s *site) {
	const module = "github.com/beanrow/beanrow"
	git := func(args ...string) {
		s.tool([]string{"GIT_DIR=" + s.path("repo.git"), "GIT_WORK_TREE=..", "GIT_CONFIG_GLOBAL=" + os.DevNull}, "git",
			append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	}
	git("init", "--quiet")
	git("add", "--all")
	git("commit", "--quiet", "--message", "release")
	git("tag", "v0.1.0")

	// Git turns the module's URL into the local one, and the other modules come from this machine's cache.
	s.tool([]string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + s.path("repo.git") + ".insteadOf",
		"GIT_CONFIG_VALUE_0=https://" + module, "GIT_ALLOW_PROTOCOL=file", "GONOPROXY=" + module, "GOSUMDB=off",
		"GOPROXY=file://" + s.tool(nil, "go", "env", "GOMODCACHE") + "/cache/download",
		"GOMODCACHE=" + s.path("modules"), "GOBIN=" + s.path("bin"), "GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0",
	}, "go", "install", module+"/cmd/beanrow@latest")

	user := s.newcomer(s.path("bin/beanrow"))
	s.wantCode(finish(user.types("version")), 0, "beanrow v0.1.0")
	user.followsTheReadme()
}
