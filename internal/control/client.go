package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"github.com/beanrow/beanrow/internal/logs"
	"github.com/beanrow/beanrow/internal/state"
)

// ErrNotRunning means that no instance answers.
var ErrNotRunning = errors.New("beanrow is not running")

// Client calls a running instance.
type Client struct {
	Instance Instance
	http     http.Client
}

// answerWithin bounds the calls that only ask, so that a probe does not hang on a frozen instance.
const answerWithin = 10 * time.Second

// Connect reaches the instance in a state directory.
func Connect(ctx context.Context, dir state.Dir) (*Client, error) {
	c := &Client{}
	c.http.Transport = &http.Transport{
		DialContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return dir.Dial(ctx) },
		DisableCompression: true,
	}
	switch err := c.ask(ctx, "/api/instance", &c.Instance); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ENOTDIR):
		return nil, fmt.Errorf("%w in %s", ErrNotRunning, dir)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("cannot reach the beanrow in %s: %w; run this as its user, or as a member of its "+
			"control.group", dir, fs.ErrPermission)
	case err != nil:
		return nil, fmt.Errorf("the beanrow in %s does not answer: %w", dir, err)
	}
	return c, nil
}

// Close frees the connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// call sends a GET, or with a body a POST, and passes the answer to read.
func (c *Client) call(ctx context.Context, path string, body any, read func(*json.Decoder) error) error {
	return c.stream(ctx, path, body, func(answer io.Reader) error { return read(json.NewDecoder(answer)) })
}

// stream sends a body of bytes as it is, and any other as JSON.
func (c *Client) stream(ctx context.Context, path string, body any, read func(io.Reader) error) error {
	method, content := http.MethodGet, new(bytes.Buffer)
	if data, raw := body.([]byte); raw {
		method, content = http.MethodPost, bytes.NewBuffer(data)
	} else if body != nil {
		method = http.MethodPost
		if err := json.NewEncoder(content).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://beanrow"+path, content)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return errors.Unwrap(err) // the URL means nothing to users
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return read(response.Body)
	}
	failure := &Error{Message: fmt.Sprintf("the running beanrow (%s) answered %s", c.Instance.Version, response.Status)}
	_ = json.NewDecoder(response.Body).Decode(failure)
	return failure
}

// fetch reads an answer that is one JSON value. It has no time limit, for what a slow queue or a large job may hold up.
func (c *Client) fetch(ctx context.Context, path string, body, answer any) error {
	return c.call(ctx, path, body, func(d *json.Decoder) error { return d.Decode(answer) })
}

// ask is fetch with a time limit.
func (c *Client) ask(ctx context.Context, path string, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	return c.fetch(ctx, path, nil, answer)
}

// Status describes the named pools, or all of them.
func (c *Client) Status(ctx context.Context, pools []string) (status Status, err error) {
	err = c.ask(ctx, "/api/status?"+url.Values{"pool": pools}.Encode(), &status)
	return status, err
}

// Command runs a command, and calls report with each line of its progress.
func (c *Client) Command(ctx context.Context, name string, request Request, report func(Event)) error {
	return c.call(ctx, "/api/commands/"+name, request, func(d *json.Decoder) error {
		for {
			var event Event
			if err := d.Decode(&event); err != nil {
				return fmt.Errorf("beanrow went away before %s had finished: %w", name, err)
			}
			if event.Done {
				return event.Error.orNil()
			}
			report(event)
		}
	})
}

// Logs calls each with the entries of the log that match.
func (c *Client) Logs(ctx context.Context, filter logs.Filter, each func(logs.Entry) error) error {
	return c.call(ctx, "/api/logs", filter, func(d *json.Decoder) error {
		for {
			var entry logs.Entry
			err := d.Decode(&entry)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err == nil {
				err = each(entry)
			}
			if err != nil {
				return err
			}
		}
	})
}
