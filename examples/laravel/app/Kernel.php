<?php

declare(strict_types=1);

namespace App;

use Illuminate\Foundation\Console\Kernel as ConsoleKernel;

final class Kernel extends ConsoleKernel
{
    protected function commands(): void
    {
        foreach (glob(base_path('routes/*.php')) as $commands) {
            require $commands;
        }
    }
}
