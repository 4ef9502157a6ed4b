package jobs

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/beanrow/beanrow/queue"
	"github.com/beanrow/beanrow/supervisor/policy"
)

// line is a Job as it is read back. Its body may be any JSON value, and numbers may be quoted.
type line struct {
	Tube     string          `json:"tube"`
	State    queue.State     `json:"state"`
	Priority json.Number     `json:"priority"`
	Delay    json.Number     `json:"delay_seconds"`
	TTR      json.Number     `json:"ttr_seconds"`
	Reason   string          `json:"reason"`
	Stderr   string          `json:"stderr"`
	Cut      bool            `json:"truncated"`
	Body     json.RawMessage `json:"body"`
	Binary   *string         `json:"body_base64"`

	// These describe the job where it was, and say nothing about its copy.
	ID       ignored `json:"id"`
	Queue    ignored `json:"queue"`
	Age      ignored `json:"age_seconds"`
	Attempts ignored `json:"attempts"`
	Size     ignored `json:"size"`
}

type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

const lineHint = `a line is one object such as {"tube": "emails", "body": "..."}; ` +
	"to put each line as it stands, use --lines"

// ParseLine reads one line of JSON Lines, as Job is written. The result has no tube if the line has none, and shares
// no memory with text.
func ParseLine(text []byte) (job queue.NewJob, _ error) {
	l, err := decodeLine(text)
	if err != nil {
		return job, err
	}
	priority, priorityErr := number("priority", l.Priority, queue.DefaultPriority)
	delay, delayErr := number("delay_seconds", l.Delay, 0)
	ttr, ttrErr := number("ttr_seconds", l.TTR, 0)
	body, bodyErr := l.body()
	if err := cmp.Or(priorityErr, delayErr, ttrErr, bodyErr); err != nil {
		return job, err
	}
	if priority != math.Trunc(priority) {
		return job, fmt.Errorf(`"priority" must be a whole number, not %s`, l.Priority)
	}
	job = queue.NewJob{
		Tube: l.Tube, Body: body, Priority: uint32(priority), Delay: duration(delay),
		TTR: cmp.Or(duration(ttr), queue.DefaultTTR),
	}
	switch state := queue.State(strings.ToLower(strings.TrimSpace(string(l.State)))); state {
	case "", queue.Delayed:
	case queue.Ready, queue.Reserved:
		if job.Delay > 0 {
			return job, fmt.Errorf(`a %s job has no delay; drop "delay_seconds", or make the state "delayed"`, state)
		}
	case queue.Buried:
		stderr := l.Stderr[max(0, len(l.Stderr)-queue.MaxStderr):]
		job.Delay, job.Buried = 0, &queue.Failure{Reason: policy.OneLine(l.Reason), Stderr: strings.ToValidUTF8(stderr, "")}
	default:
		return job, fmt.Errorf("there is no state %.20q; write ready, delayed or buried", l.State)
	}
	return job, nil
}

func decodeLine(text []byte) (l line, _ error) {
	// The decoder would replace such bytes without a word.
	if !utf8.Valid(text) {
		return l, errors.New(`it is not UTF-8; save the file as UTF-8, or give binary data as "body_base64"`)
	}
	if l, ok := readPlain(text); ok {
		return l, nil
	}
	return decodeAny(text)
}

func decodeAny(text []byte) (l line, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&l)
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return l, errors.New("it ends in the middle of a job: the input is cut short, or a job takes several lines, " +
			"which jq -c mends")
	case isMistyped && mistyped.Field != "":
		return l, fmt.Errorf("%q cannot be a JSON %s", mistyped.Field, mistyped.Value)
	case isMistyped:
		return l, fmt.Errorf("it is a JSON %s; %s", mistyped.Value, lineHint)
	case err != nil:
		return l, fmt.Errorf("%.200s; %s", strings.TrimPrefix(err.Error(), "json: "), lineHint)
	}
	if rest := bytes.TrimSpace(text[decoder.InputOffset():]); len(rest) > 0 {
		return l, fmt.Errorf("%.20q follows the job; %s", rest, lineHint)
	}
	return l, nil
}

func number(key string, text json.Number, otherwise float64) (float64, error) {
	if text == "" {
		return otherwise, nil
	}
	value, err := text.Float64()
	if err != nil || value < 0 || value > math.MaxUint32 {
		return 0, fmt.Errorf("%q must be from 0 to %d, not %.30s", key, math.MaxUint32, text)
	}
	return value, nil
}

func duration(seconds float64) time.Duration {
	return time.Duration(math.Round(seconds*1000)) * time.Millisecond
}

func (l *line) body() ([]byte, error) {
	hasBody := len(l.Body) > 0 && string(l.Body) != "null"
	switch {
	case l.Cut:
		return nil, errors.New("its body is truncated; beanrow export writes whole ones")
	case hasBody && l.Binary != nil:
		return nil, errors.New(`give "body" or "body_base64", not both`)
	case l.Binary != nil:
		body, err := base64.StdEncoding.DecodeString(*l.Binary)
		if err != nil {
			return nil, fmt.Errorf(`"body_base64": %w`, err)
		}
		return body, nil
	case !hasBody:
		return nil, errors.New(`"body" is missing; ` + lineHint)
	case l.Body[0] != '"':
		return bytes.Clone(l.Body), nil
	}
	if body, ok := unquote(l.Body); ok {
		return body, nil
	}
	var text string
	err := json.Unmarshal(l.Body, &text)
	if replaced := strings.Count(text, "\ufffd"); replaced > 0 &&
		replaced > bytes.Count(l.Body, []byte("\ufffd"))+bytes.Count(bytes.ToLower(l.Body), []byte(`\ufffd`)) {
		return nil, errors.New(`"body" has half of a surrogate pair, which is not text; give it as "body_base64"`)
	}
	return []byte(text), err
}
