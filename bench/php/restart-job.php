<?php

// The job of the restart rows. A body such as "0 sleep 8000" keeps its worker busy for that many milliseconds.

declare(strict_types=1);

namespace Bench;

function perform(Tally $tally, string $body): void
{
    $tally->note($body);
    if (sscanf($body, '%d sleep %d', $number, $milliseconds) === 2) {
        touch('busy');
        $end = microtime(true) + $milliseconds / 1000;
        while (microtime(true) < $end) { // a signal cuts one sleep short
            usleep(10000);
        }
    }
}
