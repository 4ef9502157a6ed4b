package alerts

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/beanrow/beanrow/config"
	"github.com/beanrow/beanrow/internal/wait"
	"github.com/beanrow/beanrow/supervisor"
)

const (
	maxWaiting = 4096 // alerts for one receiver
	maxAge     = time.Hour
	maxDelay   = time.Minute
)

// receiver hands over one alert, if it is configured. With again, its error may pass.
type receiver func(context.Context, config.Alerts, Alert) (again bool, err error)

// outbox sends one receiver its alerts in order, so that "resolved" never overtakes "firing".
type outbox struct {
	Options
	name    string
	send    receiver
	waiting chan *Alert
}

func newOutbox(name string, send receiver, o Options) *outbox {
	return &outbox{o, name, send, make(chan *Alert, maxWaiting)}
}

func (b *outbox) add(alert Alert) {
	select {
	case b.waiting <- &alert:
	default:
		b.drop(alert, errors.New("too many are waiting for it"))
	}
}

func (b *outbox) drop(alert Alert, err error) {
	reason, _, _ := strings.Cut(err.Error(), "\n")
	b.Log.Error("the "+b.name+" has missed an alert", "alert", string(alert.Kind), "state", alert.State, "reason", reason)
}

func (b *outbox) run(ctx context.Context) {
	for alert := range b.waiting {
		if err := b.deliver(ctx, *alert); err != nil {
			b.drop(*alert, err)
		}
	}
}

// deliver reads the configuration for each try, so that a reload can mend a wrong address.
func (b *outbox) deliver(ctx context.Context, alert Alert) error {
	for delay := time.Second; ; delay = min(2*delay, maxDelay) {
		again, err := b.send(ctx, b.Config(), alert)
		if !again || ctx.Err() != nil || time.Since(alert.At) > maxAge {
			return err
		}
		if delay == time.Second {
			b.Log.Warn("cannot send an alert to the "+b.name+"; trying again", "reason", err.Error())
		}
		if !wait.For(ctx, delay) {
			return err
		}
	}
}

// command is never tried again, because one that fails may have sent its mail first.
func (o Options) command(ctx context.Context, cfg config.Alerts, alert Alert) (again bool, _ error) {
	if len(cfg.Process.Command) == 0 {
		return false, nil
	}
	input, _ := json.Marshal(alert)
	return false, o.RunCommand(ctx, supervisor.Command{
		Name: "alerts", Process: cfg.Process, Timeout: cfg.Timeout, Input: append(input, '\n'),
		Variables: map[string]string{
			"BEANROW_ALERT": string(alert.Kind), "BEANROW_ALERT_STATE": alert.State, "BEANROW_ALERT_TEXT": alert.Text,
			"BEANROW_ALERT_POOL": alert.Pool,
		},
	})
}

// client follows no redirect, which would turn the POST into a GET that succeeds without the alert.
var client = http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func post(ctx context.Context, cfg config.Alerts, alert Alert) (again bool, _ error) {
	if cfg.Webhook == "" {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, cfg.Timeout)
	defer cancel()
	body, _ := json.Marshal(alert)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, cfg.Webhook, bytes.NewReader(body))
	if err != nil {
		return false, withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "beanrow")
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return true, withoutURL(err)
	}
	_ = response.Body.Close()
	code := response.StatusCode
	if code/100 == 2 {
		return false, nil
	}
	return code >= 500 || code == http.StatusRequestTimeout || code == http.StatusTooManyRequests,
		fmt.Errorf("it answered %d %s", code, http.StatusText(code))
}

// withoutURL words an error anew. Any part of a webhook's URL may be its secret, even the host, and net/http quotes
// the URL and whatever the server has echoed of it.
func withoutURL(err error) error {
	if dns, is := errors.AsType[*net.DNSError](err); is {
		return errors.New("cannot look up its host: " + dns.Err)
	}
	if _, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return errors.New("its certificate is expired, for another host, or from an issuer that this machine does not trust")
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return errors.New("it did not answer in time")
	}
	if op, is := errors.AsType[*net.OpError](err); is {
		return op.Err
	}
	return errors.New("it hung up, or its answer is not HTTP; check the port, and http against https")
}
