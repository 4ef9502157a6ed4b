<?php

// Drives Laravel's own RedisQueue. Usage: stock.php PORT push COUNT | later | release | work

require 'Illuminate/autoload.php';

[, $port, $command] = $argv;
$container = new Illuminate\Container\Container();
$redis = new Illuminate\Redis\RedisManager($container, 'phpredis', [
    'options' => ['prefix' => 'app_'],
    'default' => ['host' => '127.0.0.1', 'port' => (int) $port],
]);
$queue = new Illuminate\Queue\RedisQueue($redis, 'default', null, 90);
$queue->setContainer($container);

if ($command === 'push') {
    for ($n = 0; $n < $argv[3]; $n++) {
        $queue->push('Handler', ['n' => $n]);
    }
} elseif ($command === 'later') {
    $queue->later(1, 'Handler', ['n' => 0]);
} elseif ($command === 'release') {
    $queue->pop()->release(0);
} else {
    while ($job = $queue->pop()) {
        echo $job->payload()['data']['n'], ':', $job->attempts(), "\n";
        $job->delete();
    }
}
