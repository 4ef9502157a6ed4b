package jobs

import (
	"time"
	"unicode/utf8"

	"github.com/beanrow/beanrow/queue"
)

// Job is a job as it is shown and exported. A body that is UTF-8 is in Body, and any other in Binary.
type Job struct {
	ID       string      `json:"id"`
	Queue    string      `json:"queue"`
	Tube     string      `json:"tube"`
	State    queue.State `json:"state"`
	Priority uint32      `json:"priority"`
	Delay    float64     `json:"delay_seconds,omitempty"` // what is left of it
	TTR      float64     `json:"ttr_seconds,omitempty"`
	Age      float64     `json:"age_seconds"`
	Attempts int         `json:"attempts"`
	Reason   string      `json:"reason,omitempty"` // why its last run failed
	Stderr   string      `json:"stderr,omitempty"`
	Size     int         `json:"size"`
	Cut      bool        `json:"truncated,omitempty"` // only the start of the body is here
	Body     *string     `json:"body,omitempty"`
	Binary   []byte      `json:"body_base64,omitempty"`
}

// describe keeps at most maxBody bytes of the body, or with 0 all of it.
func (s *site) describe(r queue.Record, maxBody int) Job {
	j := Job{
		ID: r.ID, Queue: s.name, Tube: r.Tube, State: r.State, Priority: r.Priority,
		TTR: seconds(r.TTR), Age: seconds(r.Age), Attempts: r.Attempts,
		Reason: r.Failure.Reason, Stderr: r.Failure.Stderr, Size: len(r.Body),
	}
	if r.State == queue.Delayed {
		j.Delay = seconds(r.Delay + time.Millisecond - 1) // an exported job must not come early
	}
	body := r.Body
	if j.Cut = maxBody > 0 && len(body) > maxBody; j.Cut {
		end := maxBody
		for end > max(0, maxBody-utf8.UTFMax) && !utf8.RuneStart(body[end]) {
			end--
		}
		body = body[:end]
	}
	if utf8.Valid(body) {
		j.Body = new(string(body))
	} else {
		j.Binary = body
	}
	return j
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

// Bytes returns the body.
func (j *Job) Bytes() []byte {
	if j.Body != nil {
		return []byte(*j.Body)
	}
	return j.Binary
}
