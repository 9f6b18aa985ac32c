package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

var browserShots = flag.String("screenshots", "", "a `folder` for pictures of the console's pages: light and dark, wide and narrow")

const browserWide, browserNarrow, browserHeight = 1360, 390, 860

// browserTab is headless Chromium, looking at one console at a time.
type browserTab struct {
	t   *testing.T
	ctx context.Context

	mu      sync.Mutex
	origin  string
	failing bool // the API is meant to answer with errors
	faults  []string
}

func newBrowserTab(t *testing.T) *browserTab {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(kafkatest.Program(t, "chromium")), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("disable-dev-shm-usage", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	b := &browserTab{t: t, ctx: ctx}
	must(t, chromedp.Listen(ctx, b.watch))
	b.do(chromedp.EmulateViewport(browserWide, browserHeight))
	return b
}

// watch notes what no page may cause. Chromium logs a breach of the Content-Security-Policy as an error.
func (b *browserTab) watch(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		b.faults = append(b.faults, (&chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}).Error())
	case *runtime.EventConsoleAPICalled:
		b.faults = append(b.faults, fmt.Sprint("a call of console.", e.Type))
	case *page.EventJavascriptDialogOpening:
		b.faults = append(b.faults, "a dialog: "+e.Message)
	case *log.EventEntryAdded:
		if expected := b.failing && e.Entry.Source == "network"; e.Entry.Level == "error" && !expected {
			b.faults = append(b.faults, e.Entry.Text+" "+e.Entry.URL)
		}
	case *network.EventRequestWillBeSent:
		// The browser's own date picker has an icon at a data: address.
		if url := e.Request.URL; !strings.HasPrefix(url, b.origin+"/") && !strings.HasPrefix(url, "data:") {
			b.faults = append(b.faults, "a request for "+url)
		}
	}
}

// run is a subtest that looks at the console at origin.
func (b *browserTab) run(name, origin string, test func(t *testing.T)) {
	parent := b.t
	defer func() { b.t = parent }()
	parent.Run(name, func(t *testing.T) {
		b.t = t
		b.mu.Lock()
		b.origin, b.failing, b.faults = origin, false, nil
		b.mu.Unlock()
		defer func() {
			b.do(chromedp.Navigate("about:blank"))
			b.mu.Lock()
			defer b.mu.Unlock()
			for _, fault := range b.faults {
				t.Errorf("in the browser: %s", fault)
			}
		}()
		b.do(chromedp.Navigate(origin + "/"))
		test(t)
	})
}

func (b *browserTab) expectFailedRequests() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failing = true
}

func (b *browserTab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	must(b.t, chromedp.Do(ctx, steps...))
}

// eval returns the value of an expression as text.
func (b *browserTab) eval(expression string) string {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[string]("(async () => String(await ("+expression+")))()", chromedp.EvalAwaitPromise))
	must(b.t, err)
	return value
}

// await waits until an expression is true.
func (b *browserTab) await(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); b.eval(expression) != "true"; time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s at %s, which shows:\n%s", expression, b.eval("location.hash"), b.eval("document.body.innerText"))
		}
	}
}

// want checks an expression's value now.
func (b *browserTab) want(expression, value string) {
	b.t.Helper()
	if got := b.eval(expression); got != value {
		b.t.Errorf("%s is %q, want %q", expression, got, value)
	}
}

// see waits until some element that a selector finds shows each of the texts.
func (b *browserTab) see(selector string, texts ...string) {
	b.t.Helper()
	b.await(browserFind(selector, texts...) + " !== undefined")
}

func browserFind(selector string, texts ...string) string {
	find := fmt.Sprintf("[...document.querySelectorAll(%q)].find((e) => true", selector)
	for _, text := range texts {
		find += " && e.textContent.includes(" + strconv.Quote(text) + ")"
	}
	return find + ")"
}

// open goes to an address within the console.
func (b *browserTab) open(address string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`location.hash === %[1]q || new Promise((done) => {
		addEventListener('hashchange', done, {once: true});
		location.hash = %[1]q;
	})`, "#"+address))
}

// press uses the keyboard on the link or button that shows the texts.
func (b *browserTab) press(selector string, texts ...string) {
	b.t.Helper()
	b.enter(selector, "\r", texts...)
}

// enter types keys into an element.
func (b *browserTab) enter(selector, keys string, texts ...string) {
	b.t.Helper()
	b.see(selector, texts...)
	b.eval(browserFind(selector, texts...) + ".focus()")
	b.do(chromedp.KeyEvent(keys))
}

// awaitRefresh waits until the page has been drawn with newer data.
func (b *browserTab) awaitRefresh() {
	b.t.Helper()
	b.eval("new Promise((done) => addEventListener('redraw', () => setTimeout(done), {once: true}))")
}

// inspect checks that the page fits a phone and has made no element of anyone's markup, and takes its pictures.
func (b *browserTab) inspect(name string) {
	b.t.Helper()
	b.want("document.querySelectorAll('main :is(img, script, iframe, marquee)').length + ' ' + window.ran", "0 undefined")
	b.want(`/undefined|NaN|\[object/.exec(document.body.textContent)`, "null")
	for _, width := range []int64{browserNarrow, browserWide} {
		b.do(chromedp.EmulateViewport(width, browserHeight))
		b.want("document.documentElement.scrollWidth <= innerWidth", "true")
		if *browserShots != "" {
			b.shoot(name, width, "dark")
			b.shoot(name, width, "light")
		}
	}
}

func (b *browserTab) shoot(name string, width int64, scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	must(b.t, err)
	b.eval("scrollTo(0, 0)")
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	must(b.t, err)
	must(b.t, os.MkdirAll(*browserShots, 0o750))
	must(b.t, os.WriteFile(filepath.Join(*browserShots, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), picture, 0o600))
}
