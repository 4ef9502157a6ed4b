<?php

// The peer at its fastest: no signal handler, no limits, no retries. Usage: php loop.php HOST:PORT TUBE

declare(strict_types=1);

require 'Pheanstalk/autoload.php';
require 'tally.php';

[$host, $port] = explode(':', $argv[1]);
$queue = Pheanstalk\Pheanstalk::create($host, (int) $port)->watchOnly($argv[2]);

$tally = new Bench\Tally();
while (($job = $queue->reserve())->getData() !== 'stop') {
    $tally->note($job->getData());
    $queue->delete($job);
}
$queue->delete($job);
$tally->save();
