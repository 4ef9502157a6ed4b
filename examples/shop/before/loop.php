<?php

// The loop that ../worker.php and ../workers.yaml replace. Usage: [QUEUE=host:port] php loop.php TUBE

declare(strict_types=1);

require 'Pheanstalk/autoload.php';
require __DIR__ . '/../tasks.php';

[$host, $port] = explode(':', getenv('QUEUE') ?: '127.0.0.1:11300');
$tube = $argv[1];
$queue = Pheanstalk\Pheanstalk::create($host, (int) $port)->watchOnly($tube);

$stopping = false;
pcntl_async_signals(true);
pcntl_signal(SIGTERM, function () use (&$stopping): void {
    $stopping = true;
});

$jobs = 0;
while (!$stopping && $jobs < 1000 && memory_get_usage(true) < 128 << 20) {
    $job = $queue->reserveWithTimeout(1);
    if ($job === null) {
        continue;
    }
    $jobs++;
    try {
        // Nothing touches the job meanwhile, so one that outlasts its TTR starts again in another worker.
        perform($tube, $job->getData());
        $queue->delete($job);
    } catch (Throwable $error) {
        // A fatal error never gets here, so a job that causes one is never buried.
        fwrite(STDERR, "$error\n");
        $stats = $queue->statsJob($job);
        $failures = (int) $stats['releases'];
        if ($failures < 3) {
            $queue->release($job, (int) $stats['pri'], 30 * 2 ** $failures);
        } else {
            $queue->bury($job, (int) $stats['pri']);
        }
    }
}
