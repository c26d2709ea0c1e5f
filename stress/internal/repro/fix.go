package repro

import (
	"context"
	"fmt"
)

// Fix declines: no patch that reads only syntax can be shown to be safe.
func Fix(_ context.Context, o Options, _ bool) (fixed bool, err error) {
	_, err = fmt.Fprintln(o.Log, "no patch: apply the remedy in the report by hand")
	return false, err
}
