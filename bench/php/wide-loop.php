<?php

// The loop for the wide rows. Usage: php wide-loop.php MICROSECONDS FAILURES HOST:PORT TUBE...

declare(strict_types=1);

require 'Pheanstalk/autoload.php';
require 'tally.php';

[, $length, $failures, $address] = $argv;
[$host, $port] = explode(':', $address);
$queue = Pheanstalk\Pheanstalk::create($host, (int) $port);
array_map($queue->watch(...), array_slice($argv, 4));

$tally = new Bench\Tally();
while (($job = $queue->reserve())->getData() !== 'stop') {
    if ($failures && $queue->statsJob($job)['reserves'] <= $failures) {
        fwrite(STDERR, "job {$job->getId()} failed\n");
        $queue->release($job);
        continue;
    }
    $tally->note($job->getData());
    $length && usleep((int) $length);
    $queue->delete($job);
}
$queue->delete($job);
$tally->save();
