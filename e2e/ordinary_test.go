package e2e

import (
	"strings"
	"testing"
)

func TestFilesFromWindowsInAnOddFolderReachTheWorkerAsTyped(t *testing.T) {
	s := newSite(t)
	const folder = "mes tâches [1]/"
	saved := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "  \r\n\r\n") }
	s.env = append(s.env, "BEANROW_STATE_DIR="+s.path("l'état ü"))
	s.write(folder+"workers.yaml", saved(s.queue+"name: größe\ninclude: 其他 d/*.yaml\n"))
	s.write(folder+"其他 d/ä.yaml", saved(`pools:
  почта:
    command: sh 'mon script.sh' "à b"
    directory: my app
    tubes: mail
    env_file: clés secrètes.env
    env:
      MODE: 0755
      RATIO: 1.10
    log: journal é.log
    max_memory: 128mb
    timeout: 1d
    autostart: yes
`))
	s.write(folder+"其他 d/clés secrètes.env", saved("PASSWORD=pa$$word\nGREETING=\"こんにちは 世界\"\n"))
	s.write(folder+"其他 d/my app/mon script.sh",
		`echo "$BEANROW_POOL|${PWD##*/}|$1|$MODE|$RATIO|$PASSWORD|$GREETING|$(cat)|"`)
	s.start("run", "-c", folder+"workers.yaml").awaitLog("--config '" + folder + "workers.yaml' put mail BODY")
	s.await("beanrow answers", func() bool { return s.try("status", "-c", folder+"workers.yaml").code == 0 })
	s.wantCode(s.feed(saved("café au lait\n"), "put", "mail", "--lines", "-c", folder+"workers.yaml"), 0)
	s.wantCode(s.feed(saved(`{"body": "thé"}`+"\n"), "put", "mail", "--jsonl", "-c", folder+"workers.yaml"), 0)
	const seen = "почта|my app|à b|0755|1.10|pa$$word|こんにちは 世界|"
	s.awaitLines(folder+"其他 d/journal é.log", 2)
	s.wantText(s.read(folder+"其他 d/journal é.log"), seen+"café au lait|\n", seen+"thé|\n")
}
