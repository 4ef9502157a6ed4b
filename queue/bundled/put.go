package bundled

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/queue/core"
	"github.com/beanrow/beanrow/queue/wal"
)

// ErrDraining refuses a put after Drain.
var ErrDraining = fmt.Errorf("%w: it is draining until it is restarted", queue.ErrFull)

// The longest delay or TTR that the protocol can state, which also keeps times from overflowing.
const maxDuration = math.MaxUint32 * time.Second

// Put implements queue.Broker.
func (q *Queue) Put(ctx context.Context, jobs []queue.NewJob) ([]string, error) {
	var (
		ids     []uint64
		upTo    wal.Position
		refusal = ctx.Err()
	)
	for i := 0; i < len(jobs) && refusal == nil; i++ {
		var j *core.Job
		if j, refusal = q.newJob(&jobs[i]); refusal != nil {
			break
		}
		var end wal.Position
		if end, refusal = q.put(j, jobs[i].Tube); refusal == nil {
			ids, upTo = append(ids, j.ID), end
		}
	}
	if err := q.secure(upTo); err != nil {
		q.withdraw(ids)
		return nil, err
	}
	words := make([]string, len(ids))
	for i, id := range ids {
		words[i] = strconv.FormatUint(id, 10)
	}
	return words, refusal
}

func (q *Queue) newJob(n *queue.NewJob) (*core.Job, error) {
	if err := queue.CheckTube(n.Tube); err != nil {
		return nil, err
	}
	if int64(len(n.Body)) > q.options.MaxJobSize {
		return nil, fmt.Errorf("%w: it has %d bytes, and queue.max_job_size allows %d",
			queue.ErrTooBig, len(n.Body), q.options.MaxJobSize)
	}
	j := &core.Job{Body: bytes.Clone(n.Body), TTR: uint32((bounded(n.TTR) + time.Second - 1) / time.Second)}
	j.Priority, j.Delay = n.Priority, bounded(n.Delay)
	if n.Buried != nil {
		j.Failure = new(*n.Buried)
	}
	return j, nil
}

func bounded(d time.Duration) time.Duration {
	return min(max(d, 0), maxDuration)
}

// put gives a job its id and adds it. Mostly the ids and the disk space for it were secured in the background.
func (q *Queue) put(j *core.Job, tube string) (wal.Position, error) {
	for {
		now, err := q.begin()
		if err != nil {
			return 0, err
		}
		if err := q.admit(core.Memory(len(j.Body) + j.FailureSize())); err != nil {
			q.end(now)
			return 0, err
		}
		idsLeft := q.idsLeft()
		if idsLeft > 0 && q.log.Fits(maxSize(j)) {
			if idsLeft == idLease/2 {
				q.journal.chores.send()
			}
			q.lastID++
			j.ID = q.lastID
			err := q.core.Put(j, tube, now)
			return q.end(now), err
		}
		q.end(now)
		if err = q.log.Full(); err == nil {
			if idsLeft > 0 {
				err = q.makeRoom(j)
			} else {
				err = q.saveBase()
			}
		}
		if err != nil {
			q.journal.chores.send()
			return 0, q.explain(err)
		}
	}
}

// makeRoom prepares the log for a job. Where only a large one does not fit, the log itself is in no trouble that the
// keeper would find, so it is told.
func (q *Queue) makeRoom(j *core.Job) error {
	err := q.log.Prepare(maxSize(j))
	if err != nil && q.log.Full() == nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.noRoom = fmt.Errorf("no room for %s: %w", queue.FormatSize(int64(len(j.Body))), err)
	}
	return err
}

// admit says why the queue cannot take so many more bytes of jobs. The caller has the lock.
func (q *Queue) admit(memory int64) error {
	if q.draining {
		return ErrDraining
	}
	if used := q.core.Memory() + q.incoming; memory > q.options.MaxMemory-used {
		q.refused = true
		return fmt.Errorf("%w: its jobs take %s of the %s that queue.max_memory allows; work some off or raise it",
			queue.ErrFull, queue.FormatSize(used), queue.FormatSize(q.options.MaxMemory))
	}
	return nil
}

// withdraw takes back puts that could not be stored, so that a producer's second try does not make twins.
func (q *Queue) withdraw(ids []uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, id := range ids {
		if j := q.core.Job(id); j != nil && j.State != core.Reserved {
			q.core.Delete(j)
		}
	}
}
