//go:build browser

package report

import (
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
document.title = JSON.stringify({
	sideBySide: left.top === right.top && left.right <= right.left, fits, short: left.height < 400,
	marked: all("i.swapped").length === 4, shaded: box(all("i.held")[0]).width > 10,
	zooms: box(all(".track")[0]).width > 10 * narrow, text: !document.getElementById("evil"),
	offline: !document.querySelector("[src], [href]"), logs: all("details pre").some(e => e.textContent.includes("订单")),
});
</script>`

func TestBrowser(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		browser = must(exec.LookPath("google-chrome"))
	}
	page := filepath.Join(sample(t, 3, 5000).Dir, "report.html")
	// The page forbids scripts, the probe too.
	text := regexp.MustCompile(`<meta http-equiv.*`).ReplaceAllString(string(must(os.ReadFile(page))), "")
	must(0, os.WriteFile(page, []byte(text+probe), 0o600))
	args := []string{
		"--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--user-data-dir=" + t.TempDir(), "--window-size=1400,900", "--dump-dom", "file://" + page,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	title := regexp.MustCompile(`<title>(.*)</title>`).FindStringSubmatch(string(must(exec.Command(browser, args...).Output())))
	if title == nil || strings.Count(title[1], ":true") != 9 {
		t.Errorf("got %q", title)
	}
}
