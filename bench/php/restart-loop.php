<?php

// A loop that finishes its job when it gets TERM. Usage: php restart-loop.php HOST:PORT TUBE

declare(strict_types=1);

require 'Pheanstalk/autoload.php';
require 'tally.php';
require 'restart-job.php';

[$host, $port] = explode(':', $argv[1]);
$queue = Pheanstalk\Pheanstalk::create($host, (int) $port)->watchOnly($argv[2]);
$stopping = false;
pcntl_async_signals(true);
pcntl_signal(SIGTERM, function () use (&$stopping): void {
    $stopping = true;
});

$tally = new Bench\Tally();
while (!$stopping) {
    if ($job = $queue->reserveWithTimeout(1)) {
        Bench\perform($tally, $job->getData());
        $queue->delete($job);
    }
}
$tally->save();
