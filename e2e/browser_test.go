package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/beanrow/beanrow/internal/testenv"
	"github.com/beanrow/beanrow/internal/testenv/chromium"
)

// browser is a tab in a Chromium of its own. Whatever reaches its console fails the test: an exception, a breach of the
// Content-Security-Policy, or a request that failed.
type browser struct {
	*site
	ctx context.Context

	mu        sync.Mutex
	tolerated []string
}

// browsers bounds how many run at once, because each one keeps a core busy while it starts.
var browsers = make(chan struct{}, 2)

func (s *site) browse(address string) *browser {
	s.Helper()
	browsers <- struct{}{}
	s.Cleanup(func() { <-browsers })
	ctx, stop := context.WithCancel(chromium.Open(s))
	b := &browser{site: s, ctx: ctx}
	var listening sync.WaitGroup
	s.Cleanup(func() {
		if s.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("location.href + '\\n' + document.body.innerText"))
			s.Logf("the page:\n%.4000s", text)
		}
		stop()
		listening.Wait()
	})
	console := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range console {
			if err != nil {
				return
			}
			b.mu.Lock()
			expected := slices.ContainsFunc(b.tolerated, func(part string) bool { return strings.Contains(message.Text, part) })
			if !expected && message.Type != chromedp.ConsoleDebug { // which is Chromium's advice
				s.Errorf("in the console: %s (%s)", message, message.URL)
			}
			b.mu.Unlock()
		}
	})
	b.do(chromedp.Navigate(address))
	return b
}

// tolerate lets the console have messages with these texts from now on.
func (b *browser) tolerate(parts ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tolerated = append(b.tolerated, parts...)
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testenv.Patience)
	defer cancel()
	b.check(chromedp.Do(ctx, steps...))
}

// eval runs JavaScript, with its arguments written into the format as JSON.
func eval[T any](b *browser, format string, args ...any) T {
	b.Helper()
	for i, arg := range args {
		args[i], _ = json.Marshal(arg)
	}
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	b.check(err)
	return value
}

// see waits until some element of a selector shows all the texts. A run of white space counts as one space.
func (b *browser) see(selector string, texts ...string) {
	b.Helper()
	b.await(fmt.Sprintf("%s shows %q", selector, texts), func() bool {
		return eval[bool](b, `[...document.querySelectorAll(%s)].some((e) =>
			e.checkVisibility() && (%s ?? []).every((text) => e.innerText.replace(/\s+/g, " ").includes(text)))`,
			selector, texts)
	})
}

// click waits for a control whose label starts with a text, and clicks on it with the mouse.
func (b *browser) click(within, label string) {
	b.Helper()
	var point []float64
	b.await(fmt.Sprintf("%s has %q to click on", within, label), func() bool {
		point = eval[[]float64](b, `(() => {
			const e = [...document.querySelectorAll(%s + " :is(a, button, summary)")]
				.find((e) => e.checkVisibility() && (e.ariaLabel ?? e.innerText).trim().startsWith(%s));
			if (!e) return [];
			e.scrollIntoView({block: "center"});
			const box = e.getBoundingClientRect();
			const point = [box.x + Math.min(box.width / 2, 20), box.y + box.height / 2];
			return e.contains(document.elementFromPoint(...point)) ? point : [];
		})()`, within, label)
		return len(point) == 2
	})
	b.do(chromedp.MouseClickXY(point[0], point[1]))
}

func (b *browser) press(keys string) {
	b.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// shortcut presses a key as a keyboard does. With press, its character is typed even if the page has prevented that.
func (b *browser) shortcut(key string) {
	b.Helper()
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{
		Type: input.DispatchKeyEventTypeKeyDown, Key: key, Text: key,
	})
	b.check(err)
}

// visit goes to a page of the menu.
func (b *browser) visit(page string) {
	b.Helper()
	b.click(".menu", page)
	b.see("h1", page)
}
