<?php

// Joins the routes of examples/laravel, with a job that only adds to the tally.

declare(strict_types=1);

namespace Bench;

use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Queue\InteractsWithQueue;
use Illuminate\Support\Facades\Artisan;

require base_path('tally.php');

final class Tallied implements ShouldQueue
{
    use InteractsWithQueue;
    use Queueable;

    public function __construct(private string $body)
    {
    }

    public function handle(): void
    {
        static $tally;
        if ($tally === null) {
            $tally = new Tally();
            register_shutdown_function([$tally, 'save']);
            while (count(glob('booted.*')) < getenv('WORKERS')) {
                usleep(1000); // so that no worker's boot is measured
            }
        }
        $tally->note($this->body);
    }
}

Artisan::command('fill {jobs} {size}', function (string $jobs, string $size): void {
    for ($number = 0; $number < $jobs; $number++) {
        dispatch(new Tallied(str_pad((string) $number, (int) $size)));
    }
});
