package guardian

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// shedCode unmaps the program's code and constants. Much of them was touched only to start up, and would count in the
// RSS of both processes for ever. What is still needed comes back from the page cache.
func shedCode() {
	mappings, _ := os.ReadFile("/proc/self/smaps")
	var start, end uintptr
	var readOnlyFile bool
	for line := range strings.Lines(string(mappings)) {
		switch fields := strings.Fields(line); {
		case !strings.HasSuffix(fields[0], ":"): // addresses, permissions, offset, device, inode
			_, err := fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			readOnlyFile = err == nil && fields[1][1] != 'w' && fields[4] != "0"
		case fields[0] == "Anonymous:" && fields[1] == "0" && readOnlyFile: // a page that a loader has patched must stay
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
