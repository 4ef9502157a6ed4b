package state

import (
	"fmt"
	"os"
	"regexp"
)

var binlogName = regexp.MustCompile(`^binlog\.\d+$`)

// refuseBinlog keeps beanrow out of beanstalkd's folder, where it would start empty beside jobs that nobody runs.
func (d Dir) refuseBinlog() error {
	entries, _ := os.ReadDir(string(d))
	for _, entry := range entries {
		if binlogName.MatchString(entry.Name()) {
			return fmt.Errorf(`%s holds a binlog of beanstalkd, which beanrow does not read; nothing was changed.
Give beanrow a folder of its own. To move the jobs there, start beanrow, and then run:
  beanstalkd -l 127.0.0.1 -p 11301 -b %[1]s &    # with your usual -z
  beanrow export TUBE --queue beanstalkd://127.0.0.1:11301 | beanrow put TUBE --jsonl    # for each tube`, d)
		}
	}
	return nil
}
