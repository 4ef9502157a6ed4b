<?php

// The worker for the wide rows. Usage: php wide-worker.php MICROSECONDS FAILURES

declare(strict_types=1);

require 'beanrow.php';
require 'tally.php';

[, $length, $failures] = $argv;
$tally = new Bench\Tally();
Beanrow\work(function (Beanrow\Job $job) use ($tally, $length, $failures): void {
    if ($failures && $job->attempt <= $failures) {
        $job->retry(0);
        return;
    }
    $tally->note($job->body);
    $length && usleep((int) $length);
});
$tally->save();
