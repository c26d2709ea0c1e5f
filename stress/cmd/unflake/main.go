// Command unflake finds the one delay that fails a Kubernetes controller spec.
package main

import (
	"os"

	"github.com/unflake/unflake/stress/internal/cli"
)

func main() { os.Exit(cli.Main()) }
