// Package cli is the command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/unflake/unflake/internal/controlplane"
)

// version is set at link time for an archive.
var version string

// sameSignal is how soon after the first a signal is not yet a second. Prow sends two with no pause.
const sameSignal = 500 * time.Millisecond

// gcPercent is half of Go's default. A hunt keeps its evidence to the end, and spends few of its CPU seconds in this process.
const gcPercent = 50

// exitCode ends a command that has said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Main runs the command line, and returns the exit code.
func Main() int {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A second Ctrl-C ends the process at once. Its workers still die with it.
	context.AfterFunc(ctx, func() { time.AfterFunc(sameSignal, stop) })

	root := &cobra.Command{
		Use:   "unflake",
		Short: "Find the order that fails a Kubernetes controller spec",
		Long: `unflake repeats envtest specs while it delays their controllers, finds where a spec
must wait and for what, or the controller's bug, and writes or verifies the fix.`,
		Example: `  unflake hunt ./internal/controller --focus "marks the widget ready"
  unflake replay .unflake/plans/marks-the-widget-ready-1a2b3c4d.yaml
  unflake fix .unflake --write
  unflake verify .unflake/plans/marks-the-widget-ready-1a2b3c4d.yaml --base HEAD`,
		Version:       release(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(huntCommand(), testCommand(), replayCommand(), verifyCommand(), fixCommand(), mergeCommand(), assetsCommand(), doctorCommand())

	var code exitCode
	switch err := root.ExecuteContext(ctx); {
	case err == nil, errors.As(err, &code):
		return int(code)
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "unflake: interrupted")
	default:
		fmt.Fprintln(os.Stderr, "unflake:", err)
	}
	return 2
}

func release() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// failIf turns an answer into exit code 1.
func failIf(failed bool, err error) error {
	if failed && err == nil {
		return exitCode(1)
	}
	return err
}

// splitArgs parts a command's own arguments from the go test flags after "--".
func splitArgs(cmd *cobra.Command, args []string) (own, flags []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

func assetsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "assets",
		Short:   "Print the folder that holds etcd and kube-apiserver, fetching them if there are none",
		Example: `  export KUBEBUILDER_ASSETS="$(unflake assets)"`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			assets, err := controlplane.Ensure(cmd.Context(), ".", os.Stderr)
			if err == nil {
				_, err = fmt.Println(assets.Dir)
			}
			return err
		},
	}
}
