package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

// GitHub Actions reads these signs as parts of its command.
var (
	inMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	inProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotate writes the commands with which GitHub Actions shows each finding on its spec's line.
func (r *Report) Annotate(w io.Writer, p Policy, dir string) {
	for _, f := range r.Findings {
		level, place := "warning", ""
		if p.Fails(f) {
			level = "error"
		}
		if file, line := model.SplitLine(f.SpecAt); line > 0 {
			place = fmt.Sprintf("file=%s,line=%d,", inProperty.Replace(file), line)
		}
		// The report is on disk.
		_, _ = fmt.Fprintf(w, "::%s %stitle=%s::%s\n", level, place, inProperty.Replace("unflake: "+string(f.Verdict)), inMessage.Replace(f.Text(dir)))
	}
}
