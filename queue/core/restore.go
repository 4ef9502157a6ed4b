package core

import (
	"cmp"
	"slices"
)

// Load adds a job from the journal to a new Queue, in place of an earlier one with its id. Until Resume, the caller
// may change the Status and Failure of a loaded job, and the Queue takes no other call but Job and Unload.
func (q *Queue) Load(j *Job, tube []byte) {
	if j.Tube = q.tubes[string(tube)]; j.Tube == nil {
		j.Tube = q.ensureTube(string(tube))
	}
	if earlier := q.jobs.get(j.ID); earlier != nil {
		*earlier = *j
		return
	}
	q.jobs.add(j)
	q.loaded = append(q.loaded, j)
}

// Unload takes a loaded job out again.
func (q *Queue) Unload(id uint64) {
	if j := q.jobs.get(id); j != nil {
		*j = Job{}
		q.jobs.remove(id)
	}
}

// Resume puts the loaded jobs and the pauses into effect, and returns the jobs. Those that were reserved become ready.
func (q *Queue) Resume(pauses map[string]Pause, now Time) []*Job {
	jobs := slices.DeleteFunc(q.loaded, func(j *Job) bool { return j.Tube == nil })
	q.loaded = nil
	for _, j := range jobs {
		q.memory += j.memory()
		switch {
		case j.State == Buried:
			q.lastBurial = max(q.lastBurial, j.At)
		case j.State == Reserved:
			j.State, j.At = Ready, now
		case j.At <= now:
			j.State = Ready
		}
	}
	slices.SortFunc(jobs, func(a, b *Job) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.ID, b.ID)) })
	for _, j := range jobs {
		q.place(j)
	}
	for name, pause := range pauses {
		if pause.Until > now && pause.Length > 0 {
			t := q.ensureTube(name)
			t.restoredPause = true
			q.setPause(t, pause)
		}
	}
	for _, t := range q.tubes {
		q.prune(t)
	}
	return jobs
}
