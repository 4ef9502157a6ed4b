// Package php holds the PHP source that is embedded in the binary.
package php

import _ "embed" // for Library

// Library is beanrow.php, the worker library that "beanrow sdk php" prints.
//
//go:embed beanrow.php
var Library string
