package checkout

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/procgroup"
)

// Clone is a temporary checkout of another revision.
type Clone struct {
	top, dir string
	// Env is this process's environment, with the paths that lead into the user's checkout leading into the clone.
	Env []string
}

// NewClone checks out rev of the repository at top, inside the folder scratch. If prepare is set, it runs that shell command there.
func NewClone(ctx context.Context, top, rev, scratch, prepare string, log io.Writer) (Clone, error) {
	c := Clone{top: top, dir: filepath.Join(scratch, "base", filepath.Base(top))}
	c.Env = rebase(os.Environ(), top, c.dir)
	if err := export(ctx, top, rev, c.dir); err != nil || prepare == "" {
		return c, err
	}
	cmd := exec.Command("/bin/sh", "-c", prepare)
	cmd.Dir, cmd.Env = c.dir, append(slices.Clone(c.Env), "PWD="+c.dir)
	cmd.Stdout, cmd.Stderr = log, log
	if err := procgroup.Run(ctx, cmd); err != nil {
		return c, fmt.Errorf("--prepare: %w", err)
	}
	return c, nil
}

// Path returns the clone's counterpart of a path in the user's checkout.
func (c Clone) Path(path string) string { return filepath.Join(c.dir, strings.TrimPrefix(path, c.top)) }
