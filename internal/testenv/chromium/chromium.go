// Package chromium gives tests and benchmarks a real browser. It is apart from testenv, which most tests import and
// which builds quickly without it.
package chromium

import (
	"context"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/beanrow/beanrow/internal/testenv"
)

// Open starts a headless Chromium that finds no host but 127.0.0.1, and returns its tab.
func Open(t testing.TB) context.Context {
	t.Helper()
	browser, quit := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Need(t, "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
	)...)
	t.Cleanup(quit)
	tab, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	if err := chromedp.Do(tab); err != nil {
		t.Fatalf("cannot start Chromium: %v", err)
	}
	return tab
}
