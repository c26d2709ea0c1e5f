package ci_test

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

// runAction runs the shell steps of action.yml in dir, with stand-ins that log their arguments, and returns what they logged.
func runAction(t *testing.T, dir string, inputs map[string]string) (calls string, exitCode int) {
	g := NewWithT(t)
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	text, readErr := os.ReadFile("../action.yml")
	root, rootErr := filepath.Abs("..")
	g.Expect(errors.Join(readErr, rootErr, yaml.Unmarshal(text, &action))).To(Succeed())
	for name, script := range map[string]string{
		"sudo": "exit 1", "go": `mkdir -p "$(dirname "$5")" && test -d "$2/$6" && cp stand-in "$5"`,
		"stand-in": `if [ "$1" = assets ]; then echo /assets; exit; fi
			printf '%s|' "$@" >>calls; echo >>calls
			mkdir -p .unflake report; touch .unflake/report.json; echo summary | tee .unflake/summary.md >report/summary.md
			if [ "$1" = fix ]; then echo patch; else exit 1; fi`,
	} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o700)).To(Succeed())
	}
	for _, step := range action.Runs.Steps {
		added, _ := os.ReadFile(filepath.Join(dir, "path")) // the first step makes it
		shell := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", step.Run)
		shell.Dir, shell.Stderr = dir, t.Output()
		shell.Env = []string{
			"GITHUB_ACTION_PATH=" + root, "RUNNER_TEMP=" + dir, "GITHUB_PATH=path", "GITHUB_STEP_SUMMARY=calls",
			"PATH=" + strings.TrimSpace(string(added)) + ":" + dir + ":" + os.Getenv("PATH"),
		}
		for name, value := range step.Env {
			input := strings.TrimSuffix(strings.TrimPrefix(value, "${{ inputs."), " }}")
			g.Expect(action.Inputs).To(HaveKey(input))
			shell.Env = append(shell.Env, name+"="+cmp.Or(inputs[input], action.Inputs[input].Default))
		}
		if err := shell.Run(); err != nil {
			exitCode = shell.ProcessState.ExitCode()
			break
		}
	}
	logged, err := os.ReadFile(filepath.Join(dir, "calls"))
	g.Expect(err).NotTo(HaveOccurred())
	return string(logged), exitCode
}

func TestTheActionsSteps(t *testing.T) {
	for command, want := range map[string]struct {
		calls    string
		exitCode int
	}{
		"test":    {"made\ntest|./a|./b|--base|main|--prepare|echo made >>calls|--allow-flakes=false|--budget|5m|--|-race|\nsummary\n", 1},
		"changed": {"made\nhunt|./a|./b|--changed|main|--quick|--budget|15m|--|-race|\nsummary\nfix|.unflake|\n\nVerified patches, for git apply:\n\n    patch\n", 1},
		"hunt":    {"made\nhunt|./a|./b|--budget|30m|--shard|1/2|--out|shards/1|--|-race|\n", 0},
		"merge":   {"merge|shards/*|--out|report|--fail-new|\nsummary\n", 1},
	} {
		inputs := map[string]string{"command": command, "packages": "./a ./b", "base": "main", "shard": "1/2", "flags": "-race", "prepare": "echo made >>calls"}
		if calls, exitCode := runAction(t, t.TempDir(), inputs); calls != want.calls || exitCode != want.exitCode {
			t.Errorf("%s exits with %d after\n%s\nwant %d after\n%s", command, exitCode, calls, want.exitCode, want.calls)
		}
	}
}
