<?php

declare(strict_types=1);

// Debian's Laravel, unless LARAVEL_AUTOLOAD names the autoloader of another.
foreach (explode(':', getenv('LARAVEL_AUTOLOAD') ?: 'Illuminate/autoload.php:Pheanstalk/autoload.php') as $file) {
    require_once $file;
}

spl_autoload_register(function (string $class): void {
    $file = dirname(__DIR__) . '/' . lcfirst(strtr($class, '\\', '/')) . '.php';
    if (strpos($class, 'App\\') === 0 && is_file($file)) {
        require $file;
    }
});
