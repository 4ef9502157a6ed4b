<?php

require 'Pheanstalk/autoload.php';

$queue = Pheanstalk\Pheanstalk::create('127.0.0.1', (int) $argv[1]);
$queue->useTube('mail.high')->put("żółw\r\n", 5, 0, 60);
$job = $queue->watch('mail.high')->ignore('default')->reserveWithTimeout(5);
$queue->touch($job);
$queue->release($job, 7);
$queue->bury($queue->reserve());
$kicked = $queue->kick(10);
$stats = $queue->statsJob($queue->peekReady());
$queue->delete($job);
echo json_encode([
    $job->getData() === "żółw\r\n",
    $kicked,
    $stats['tube'],
    (int) $stats['reserves'],
    (int) $queue->statsTube('mail.high')['cmd-delete'],
    (int) $queue->stats()['total-jobs'],
    $queue->listTubes(),
]);
