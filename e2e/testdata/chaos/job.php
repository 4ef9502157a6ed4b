<?php

// The job of the chaos run, for each mode. It writes its start and its end to the ledger, and fails by its number.

namespace Chaos;

function note($line)
{
    static $ledger;
    $ledger ??= fopen(getenv('SITE') . '/ledger', 'ae');
    fwrite($ledger, "$line\n");
}

function work($number, $attempt)
{
    [$pool, $pid] = [getenv('BEANROW_POOL'), getmypid()];
    $attempt = $number % 4 === 0 ? $attempt() : 0; // asking takes another path through the queue than not asking
    note("start $pool $number " . getenv('BEANROW_SLOT') . " $pid $attempt");
    if ($number % 7 === 0) {
        usleep($number % 700 === 0 ? 100000 : 2000);
    }
    $verdict = match (true) {
        $number % 52 === 0 && $attempt === 1 => 'retry',
        $number % 501 === 0 && $pool !== 'laravel' => 'bury',
        default => 'done',
    };
    note("end $pool $number $pid $verdict");
    if ($verdict === 'retry' && $number % 1040 === 0) {
        exit(3);
    }
    return $verdict;
}
