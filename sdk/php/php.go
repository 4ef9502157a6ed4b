// Package php holds the PHP source that is embedded in the binary.
package php

import (
	"bytes"
	"embed"
	"sync"
)

// Library is beanrow.php, the worker library that "beanrow sdk php" prints.
//
//go:embed beanrow.php
var Library string

//go:embed laravel
var laravel embed.FS

// Bridge returns the script that runs a Laravel app's queue:work under beanrow. Its arguments are artisan and those
// of artisan. It keeps to the syntax of PHP 7.4.
var Bridge = sync.OnceValue(func() []byte {
	const strict = "declare(strict_types=1);"
	script := []byte("<?php " + strict)
	for _, name := range []string{"link", "connection", "failed", "job", "pausing", "bridge", "start"} {
		source, _ := laravel.ReadFile("laravel/" + name + ".php")
		_, code, _ := bytes.Cut(source, []byte(strict))
		script = append(script, code...)
	}
	return script
})
