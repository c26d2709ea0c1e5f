//go:build browser

package report

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// probe measures the page as Chromium has laid it out.
const probe = `<script>
const box = e => e.getBoundingClientRect(), all = s => [...document.querySelectorAll(s)];
const [failing, passing] = all(".diagram").map(box), [table] = all("nav table").map(box), [first] = all("section").map(box);
const inside = (inner, outer) => outer.left <= inner.left && inner.right <= outer.right;
document.title = JSON.stringify({
	tableFirst: table.bottom < first.top, columns: all("nav th").length === 5,
	source: all("section:first-of-type .own").length === 2, lanes: all(".diagram")[0].querySelectorAll(".lane").length === 5,
	sideBySide: failing.top === passing.top && failing.right <= passing.left, fits: document.documentElement.scrollWidth <= innerWidth,
	arrows: all(".row i").length > 0 && all(".row i").every(i => box(i).width > 20 && inside(box(i), box(i.closest(".diagram")))),
	labels: all(".row span").every(s => s.textContent && inside(box(s), box(s.closest(".diagram")))),
	delay: all(".diagram")[0].querySelectorAll(".delay").length === 1, text: !document.getElementById("evil"),
	index: all("nav a").length === 50 && all("nav a").every(a => document.querySelector(a.hash)),
	offline: !document.querySelector("[src], [href]:not(a)"), logs: all("details pre").some(e => e.textContent.includes("订单")),
});
</script>`

func TestBrowser(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		browser = must(exec.LookPath("google-chrome"))
	}
	page := filepath.Join(manyFindings(t), "report.html")
	// The page forbids scripts, the probe too.
	text := regexp.MustCompile(`<meta http-equiv.*`).ReplaceAllString(string(must(os.ReadFile(page))), "")
	must(0, os.WriteFile(page, []byte(text+probe), 0o600))
	if title := measure(t, browser, page, "1400,900"); strings.Count(title, ":true") != 13 {
		t.Errorf("on a wide screen: got %s", title)
	}
	if title := measure(t, browser, page, "500,900"); strings.Count(title, ":true") != 12 || !strings.Contains(title, `"sideBySide":false`) {
		t.Errorf("on a narrow screen: got %s", title)
	}
}

// manyFindings writes a report with 50, of which the first has a long trace.
func manyFindings(t *testing.T) (dir string) {
	folder := sample(t, 3, 5000)
	r, _, _ := Read(folder.Dir)
	short := must(readEvidence(folder.Dir, r.Findings[0]))
	short.Failing.Trace, short.Passing.Trace = short.Failing.Trace[:100], short.Passing.Trace[:100]
	for i := range 49 {
		f := r.Findings[0]
		f.ID, f.Says = fmt.Sprintf("f1%010d", i), strings.Repeat("unbroken", 30)
		f.Evidence = must(folder.SaveEvidence(f.ID, short))
		r.Findings = append(r.Findings, f)
	}
	must(0, folder.Write(&r, Policy{}))
	return folder.Dir
}

func measure(t *testing.T, browser, page, size string) string {
	args := []string{
		"--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--user-data-dir=" + t.TempDir(), "--window-size=" + size, "--dump-dom", "file://" + page,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	return regexp.MustCompile(`<title>.*</title>`).FindString(string(must(exec.Command(browser, args...).Output())))
}
