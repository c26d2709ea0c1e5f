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
const [left, right] = all(".chart").map(box), narrow = box(all(".track")[0]).width;
const fits = document.documentElement.scrollWidth <= innerWidth;
document.querySelector('[value="20"]').click();
const [fails, passes] = all(".order").map(box), [step] = all(".passage").map(box);
document.title = JSON.stringify({
	causeFirst: step.bottom < fails.top && fails.bottom < left.top, ordersSideBySide: fails.top === passes.top && fails.right <= passes.left,
	source: all("section:first-of-type .own").length === 2, lanes: all(".chart")[0].querySelectorAll(".lane").length === 12,
	sideBySide: left.top === right.top && left.right <= right.left, fits, short: left.height < 400,
	marked: all("section:first-of-type i.swapped").length === 4, shaded: box(all("i.held")[0]).width > 10,
	zooms: box(all(".track")[0]).width > 10 * narrow, text: !document.getElementById("evil"),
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
	if title := measure(t, browser, page, "1400,900"); strings.Count(title, ":true") != 14 {
		t.Errorf("on a wide screen: got %s", title)
	}
	if title := measure(t, browser, page, "500,900"); !strings.Contains(title, `"fits":true`) || !strings.Contains(title, `"ordersSideBySide":false`) {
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
