<?php

// PHP looks for a function in its caller's namespace first. That is how the bridge gets its turn in an app that is
// left as it is, however its artisan finds the autoloader and the application.

declare(strict_types=1);

namespace Illuminate\Foundation\Bootstrap;

use Beanrow\Laravel\Bridge;
use Illuminate\Container\Container;

/** The console kernel calls this once it has read the configuration. */
function register_shutdown_function(callable $callback): void
{
    \register_shutdown_function(...func_get_args());
    Bridge::$current->install(Container::getInstance());
}

namespace Illuminate\Queue;

use Beanrow\Laravel\Bridge;

/** The worker calls this before its first pop. An app that the bridge could not enter must not get that far. */
function pcntl_async_signals(bool $enable): void
{
    Bridge::$current->attach();
    \pcntl_async_signals($enable);
}

/** @param int|float|string $seconds */
function sleep($seconds): void
{
    Bridge::$current->sleep((float) $seconds);
}

/** @param int|float $microseconds */
function usleep($microseconds): void
{
    Bridge::$current->sleep($microseconds / 1e6);
}

namespace Beanrow\Laravel;

Bridge::$current = new Bridge();

// From here on, all must look as if PHP had been given artisan, and not this script on standard input.
if (!defined('STDIN')) {
    define('STDIN', fopen('php://stdin', 'rb'));
    define('STDOUT', fopen('php://stdout', 'wb'));
    define('STDERR', fopen('php://stderr', 'wb'));
}
$argv = $_SERVER['argv'] = array_slice($argv, 1);
$argc = $_SERVER['argc'] = count($argv);
$_SERVER['PHP_SELF'] = $_SERVER['SCRIPT_NAME'] = $_SERVER['SCRIPT_FILENAME'] = $_SERVER['PATH_TRANSLATED'] = $argv[0];

require realpath($argv[0]);
