// Command beanrow supervises queue workers.
package main

import (
	"os"

	"github.com/beanrow/beanrow/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args))
}
