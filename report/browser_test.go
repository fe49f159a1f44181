//go:build e2e

package report

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// inspector loads each report into a frame as wide as a small phone and into
// one as wide as a desktop, and lists what is wrong with it.
const inspector = `<!doctype html><body>%s<script>
onload = () => {
  const faults = [], frames = document.querySelectorAll("iframe");
  for (const frame of frames) {
    const page = frame.contentDocument, root = page.documentElement;
    const fault = what => faults.push(frame.getAttribute("src") + " at " + frame.width + ": " + what);
    if (!page.querySelector("h1")?.offsetHeight) fault("shows no verdict");
    if (page.scripts.length || page.title == "ran") fault("has a script");
    if (frame.contentWindow.performance.getEntriesByType("resource").length) fault("loads something");
    if (root.scrollWidth > root.clientWidth) fault("scrolls sideways");
    if (frame.width > 1000 && !frame.src.includes("hostile"))
      for (const table of page.querySelectorAll(".scroll"))
        if (table.scrollWidth > table.clientWidth) fault("cuts off a table: " + table.innerText.slice(0, 40));
    for (const text of page.querySelectorAll("svg text"))
      if (text.getBoundingClientRect().left < 0) fault("cuts off " + text.textContent);
  }
  document.body.textContent = "inspected " + frames.length + ", faults: [" + faults + "]";
};
</script>`

func TestHTMLInChromium(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("needs chromium on PATH")
	}
	// Without its policy, a page has only its escaping to keep it safe.
	policy := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy"[^>]*>`)
	pages := map[string]string{}
	for name, build := range examples {
		pages["/"+name] = render(t, build(), HTML)
		pages["/hostile-"+name] = policy.ReplaceAllString(render(t, taint(build(), hostile+strings.Repeat("x", 150)), HTML), "")
	}
	pages["/v1"] = render(t, mustRead(t, savedV1), HTML)
	var frames strings.Builder
	for _, path := range slices.Sorted(maps.Keys(pages)) {
		fmt.Fprintf(&frames, `<iframe src="%[1]s" width="340"></iframe><iframe src="%[1]s" width="1280"></iframe>`, path)
	}
	want := fmt.Sprintf("inspected %d, faults: []", 2*len(pages))
	pages["/"], pages["/favicon.ico"] = fmt.Sprintf(inspector, frames.String()), ""

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, known := pages[r.URL.Path]
		if !known {
			t.Errorf("a page asked for %s", r.URL)
		}
		_, _ = io.WriteString(w, page)
	}))
	defer server.Close()

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--dump-dom", server.URL,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, chromium, args...).Output()
	if err != nil || !strings.Contains(string(out), want) {
		t.Errorf("chromium: %v\ngot %s\nwant %s", err, out, want)
	}
}
