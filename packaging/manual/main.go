// Command manual writes beanrow's man pages and shell completions into the folder that it is given.
package main

import (
	"errors"
	"log"
	"os"

	"github.com/spf13/cobra/doc"

	"github.com/beanrow/beanrow/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual FOLDER")
	}
	if err := errors.Join(os.MkdirAll(os.Args[1], 0o755), os.Chdir(os.Args[1])); err != nil {
		log.Fatal(err)
	}
	root := cli.Root()
	root.DisableAutoGenTag = true
	err := errors.Join(
		os.MkdirAll("man", 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Source: "beanrow", Manual: "beanrow manual"}, "man"),
		os.MkdirAll("completions", 0o755),
		root.GenBashCompletionFileV2("completions/beanrow.bash", true),
		root.GenZshCompletionFile("completions/_beanrow"),
		root.GenFishCompletionFile("completions/beanrow.fish", true),
	)
	if err != nil {
		log.Fatal(err)
	}
}
