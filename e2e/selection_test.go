package e2e

import "testing"

func TestAnUnsetVariableCannotWidenAPurge(t *testing.T) {
	s := newSite(t)
	s.configure("")
	s.run()
	s.put("q", "a")
	for _, flag := range []string{"--grep=", "--reason=", "--pool=", "--queue=", "--limit=0"} {
		s.wantCode(s.try("purge", "q", "--state", "ready", "--yes", flag), 2)
	}
	s.wantCode(s.try("kick", "q", "1"), 2, "--id")
	s.wantCode(s.try("purge", "q", "--state", "ready", "--yes", "--reason", "-"), 0, "deleted 1 job")
}
